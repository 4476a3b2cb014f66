"""From features to image statistics on the GPU. Queued frames share one pass of the network."""

from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from eitflow.eit.imaging.frame import MEAN_SAMPLE_COUNT, FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.inference.engines import GpuEngine
from eitflow.inference.engines.cuda_graph import check_tolerance
from eitflow.inference.inflation import inflate_samples
from eitflow.inference.noise import NoiseBank
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import DeviceArray, Gpu

_SELF_TEST_TOLERANCE = 0.02


class _QueuedFrame(NamedTuple):
    path: "GpuFramePath"
    features: Array
    transform: Array


class GpuFramePath:
    """Maps a frame's features to its image statistics, with one copy to the GPU and one back.

    Concurrent calls are batched if their paths have the same `engine` and `noise_bank`.
    """

    def __init__(self, engine: GpuEngine, noise_bank: NoiseBank, reducer: GpuImageReducer) -> None:
        self.engine = engine
        self.noise = _get_device_noise(engine.gpu, noise_bank)
        self._reducer = reducer

    def __call__(self, encoded: FrameFeatures) -> ImageStatistics:
        engine = self.engine
        frame = _QueuedFrame(self, encoded.features, self._reducer.get_transform(encoded))
        key = engine, id(self.noise)
        mean, *arrays = engine.gpu.submit_batched(
            _reduce_frames, frame, max_batch_size=engine.max_frame_count, key=key
        )
        return replace(self._reducer.build_images(*arrays), mean_parameters=mean)

    def check_images(self, encoded: FrameFeatures, expected: ImageStatistics) -> None:
        """Raise `EngineError` unless the images of the noise itself equal the CPU's, `expected`."""
        gpu = self.engine.gpu
        transform = gpu.copy_to_device(self._reducer.get_transform(encoded))
        _, *arrays = gpu.run(
            lambda: gpu.copy_all_to_host(self.reduce_samples(self.noise, transform))
        )
        for name, image in self._reducer.build_images(*arrays).maps.items():
            error = compute_image_error(image, expected.maps[name])
            check_tolerance(f"{name} images", error, _SELF_TEST_TOLERANCE)

    def reduce_samples(self, samples: DeviceArray, transform: DeviceArray) -> list[DeviceArray]:
        """Return the mean parameters and the reducer's statistics, on the device."""
        parameters = inflate_samples(samples, self._reducer.inflation_factor) @ transform
        mean = parameters[:MEAN_SAMPLE_COUNT].mean(axis=0)
        return [mean, *self._reducer.reduce_statistics(parameters)]


def compute_image_error(actual: Array, expected: Array) -> float:
    """Return the mean error over pixels, relative to the image's range."""
    if not np.array_equal(np.isnan(actual), np.isnan(expected)):
        return np.inf
    value_range = np.nanmax(expected) - np.nanmin(expected)
    return float(np.nanmean(np.abs(actual - expected)) / (value_range or 1))


@lru_cache(maxsize=8)
def _get_device_noise(gpu: Gpu, noise_bank: NoiseBank) -> DeviceArray:
    return gpu.copy_to_device(noise_bank.noise)


def _reduce_frames(frames: list[_QueuedFrame]) -> list[list[Array]]:
    engine, noise = frames[0].path.engine, frames[0].path.noise
    features, *transforms = engine.gpu.copy_all_to_device(
        [np.array([frame.features for frame in frames]), *(frame.transform for frame in frames)]
    )
    # The statistics' kernels are queued while the network's graph is still running.
    samples = engine.sample_frames(features, noise)
    statistics = [
        frame.path.reduce_samples(samples[index], transforms[index])
        for index, frame in enumerate(frames)
    ]
    arrays = iter(engine.gpu.copy_all_to_host(list(chain.from_iterable(statistics))))
    return [list(islice(arrays, len(frame_arrays))) for frame_arrays in statistics]
