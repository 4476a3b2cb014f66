"""The part that all GPU engines share: fixed-shape graphs, captured once and replayed."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from eitflow.bundles.bundle import BATCH, DENSITY, SAMPLER, Bundle
from eitflow.inference.engines.cpu import CpuEngine
from eitflow.inference.engines.protocol import (
    GRAPH_FRAME_COUNT,
    GRAPH_SAMPLE_COUNT,
    LOG_DENSITY_TOLERANCE,
    SAMPLE_TOLERANCE,
    compute_log_density,
)
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu import DeviceArray, Gpu

ReplayFunction = Callable[[], Sequence[DeviceArray]]
"""Runs a graph on the contents of its input buffers. The next run overwrites its outputs."""

CaptureFunction = Callable[[str, DeviceArray, DeviceArray], ReplayFunction]
"""Captures a graph, given its name and its permanent buffers for features and for noise."""


class CapturedGraph(NamedTuple):
    features: DeviceArray
    noise: DeviceArray
    replay: ReplayFunction


class GpuEngine:
    """An engine that replays captured graphs, and checks each against the CPU before its use."""

    preferred_batch_size = 16 * GRAPH_SAMPLE_COUNT

    def __init__(self, name: str, gpu: Gpu, bundle: Bundle, capture: CaptureFunction) -> None:
        self.name = name
        self.gpu: Gpu = gpu
        self.max_frame_count = GRAPH_FRAME_COUNT if BATCH in bundle.manifest.files else 1
        """The largest batch that `sample_frames` accepts."""
        self.are_images_checked = False
        """Whether an EIT model has compared the images of this engine with the CPU's."""
        self._bundle = bundle
        self._capture = capture
        self._get_graph = cache(self._capture_graph)
        self._check_density_once = cache(self._check_density)
        self._check_samples()

    def sample(self, features: Array, noise: Array) -> Array:
        samples: Array = self._sample_on_host(features[None], noise)[0]
        return samples

    def sample_with_density(self, features: Array, noise: Array) -> tuple[Array, Array]:
        self._check_density_once()
        return self.gpu.run(partial(self._run_density_graph, features, noise))

    def sample_frames(self, features: DeviceArray, noise: DeviceArray) -> DeviceArray:
        """Return (frame, sample, dimension) on the device. Call it on the GPU's thread.

        `features` is (frame, feature), and all frames share `noise`, (sample, dimension).
        """
        graph_name = SAMPLER if len(features) == 1 else BATCH
        chunks = [
            samples.reshape(-1, GRAPH_SAMPLE_COUNT, noise.shape[1])[: len(features), :count].copy()
            for count, (samples,) in self._replay_chunks(graph_name, features, noise)
        ]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks, axis=1)

    def _sample_on_host(self, features: Array, noise: Array) -> Array:
        gpu, inputs = self.gpu, (features, noise)
        return gpu.run(
            lambda: gpu.copy_to_host(self.sample_frames(*map(gpu.copy_to_device, inputs)))
        )

    def _run_density_graph(self, features: Array, noise: Array) -> tuple[Array, Array]:
        inputs = map(self.gpu.copy_to_device, (features[None], noise))
        noise_buffer, samples, log_densities = self._get_graph(DENSITY).noise, [], []
        for count, (x, *density_terms) in self._replay_chunks(DENSITY, *inputs):
            samples.append(x[:count].copy())
            terms = (array[:count] for array in (noise_buffer, *density_terms))
            log_densities.append(compute_log_density(*terms))
        copy_to_host = self.gpu.copy_to_host
        return copy_to_host(np.concatenate(samples)), copy_to_host(np.concatenate(log_densities))

    def _replay_chunks(
        self, graph_name: str, features: DeviceArray, noise: DeviceArray
    ) -> Iterator[tuple[int, Sequence[DeviceArray]]]:
        """Yield each replay's count of valid samples and its outputs; later rows are stale."""
        graph = self._get_graph(graph_name)
        graph.features[: len(features)] = features
        for start in range(0, len(noise), GRAPH_SAMPLE_COUNT):
            count = min(GRAPH_SAMPLE_COUNT, len(noise) - start)
            graph.noise[:count] = noise[start : start + count]
            yield count, graph.replay()

    def _capture_graph(self, graph_name: str) -> CapturedGraph:
        manifest = self._bundle.manifest
        frame_count = GRAPH_FRAME_COUNT if graph_name == BATCH else 1
        features = self.gpu.allocate_zeros(frame_count, manifest.features)
        noise = self.gpu.allocate_zeros(GRAPH_SAMPLE_COUNT, manifest.dimension)
        return CapturedGraph(features, noise, self._capture(graph_name, features, noise))

    def _check_samples(self) -> None:
        """Detect a replay that ignores its inputs or computes in reduced precision."""
        cpu_engine = CpuEngine(self._bundle)
        for frame_count in {1, self.max_frame_count}:
            features, noise = self._generate_test_inputs(frame_count)
            self._sample_on_host(-features, -noise)  # The first run captures.
            actual = self._sample_on_host(features, noise)
            expected = [cpu_engine.sample(frame, noise) for frame in features]
            check_tolerance("samples", actual - expected, SAMPLE_TOLERANCE)

    def _check_density(self) -> None:
        (features,), noise = self._generate_test_inputs(1)
        _, actual = self.gpu.run(partial(self._run_density_graph, features, noise))
        _, expected = CpuEngine(self._bundle).sample_with_density(features, noise)
        check_tolerance("log densities", actual - expected, LOG_DENSITY_TOLERANCE)

    def _generate_test_inputs(self, frame_count: int) -> tuple[Array, Array]:
        rng, manifest = np.random.default_rng(0), self._bundle.manifest
        features = rng.standard_normal((frame_count, manifest.features), np.float32)
        return features / 2, rng.standard_normal((16, manifest.dimension), np.float32) / 2


def check_tolerance(quantity: str, errors: Array | float, tolerance: float) -> None:
    """Raise `EngineError` if any of the `errors` of `quantity` is NaN or beyond `tolerance`."""
    if not (max_error := np.abs(errors).max()) < tolerance:
        raise EngineError(
            f"the GPU's {quantity} differ from the CPU's by {max_error:.2g} "
            f"(tolerance {tolerance:g}); set `engine` to cpu"
        )
