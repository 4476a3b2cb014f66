"""ONNX Runtime on the CPU, in float32. A call uses one thread; callers run frames in parallel."""

from functools import cached_property
from typing import Any

import numpy as np

from eitflow.bundles.bundle import DENSITY, SAMPLER, Bundle
from eitflow.inference.engines.onnx_sessions import create_cpu_session
from eitflow.inference.engines.protocol import compute_log_density
from eitflow.runtime.arrays import Array

# Sample counts whose activations, or Jacobians, fit in the processor's cache.
_SAMPLER_CHUNK_SIZE = 1024
_DENSITY_CHUNK_SIZE = 16


class CpuEngine:
    name = "cpu"
    gpu = None
    preferred_batch_size = 128

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._load_sampler()

    def sample(self, features: Array, noise: Array) -> Array:
        chunks = [
            self._sampler_session.run(None, _build_inputs(features, chunk))[0]
            for chunk in _split_noise(noise, _SAMPLER_CHUNK_SIZE)
        ]
        samples: Array = chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        return samples

    def sample_with_density(self, features: Array, noise: Array) -> tuple[Array, Array]:
        samples, log_densities = [], []
        for chunk in _split_noise(noise, _DENSITY_CHUNK_SIZE):
            x, *density_terms = self._density_session.run(None, _build_inputs(features, chunk))
            samples.append(x)
            log_densities.append(compute_log_density(chunk, *density_terms))
        return np.concatenate(samples), np.concatenate(log_densities)

    def _load_sampler(self) -> None:
        self._sampler_session = create_cpu_session(self._bundle, SAMPLER)

    @cached_property
    def _density_session(self) -> Any:
        return create_cpu_session(self._bundle, DENSITY)


def _split_noise(noise: Array, chunk_size: int) -> list[Array]:
    return [noise[start : start + chunk_size] for start in range(0, len(noise), chunk_size)]


def _build_inputs(features: Array, noise: Array) -> dict[str, Array]:
    return {"features": features.astype(np.float32)[None], "noise": noise}
