"""The base noise that a flow maps to posterior samples."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator

from eitflow.runtime.arrays import Array


class NoiseBank:
    """Noise that all frames reuse, so that results are reproducible and video does not flicker."""

    def __init__(self, seed: int, sample_count: int, dimension: int) -> None:
        self._seed = np.random.SeedSequence(seed)
        rng = np.random.default_rng(self._seed)
        self.noise: Array = rng.standard_normal((sample_count, dimension), dtype=np.float32)
        """(sample, dimension), standard normal."""
        self._final_state = rng.bit_generator.state

    def create_rng(self) -> Generator:
        """Return a generator that continues the random stream after `noise`."""
        rng = np.random.default_rng(self._seed)
        rng.bit_generator.state = self._final_state
        return rng


# Sessions share a bank, and the GPU batches the frames of sessions that do.
get_noise_bank = lru_cache(maxsize=8)(NoiseBank)
