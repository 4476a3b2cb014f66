"""Scalar distributions, sampled as float32 columns that broadcast over a batch."""

import numpy as np
from numpy.random import Generator

from eitflow.runtime.arrays import Array

Range = tuple[float, float]


def sample_uniform(rng: Generator, bounds: Range, count: int) -> Array:
    """Sample uniformly within `bounds`: (count, 1)."""
    return rng.uniform(*bounds, (count, 1)).astype(np.float32)


def sample_log_uniform(rng: Generator, bounds: Range, count: int) -> Array:
    """Sample log-uniformly within `bounds`: (count, 1)."""
    low, high = np.log(bounds)
    samples: Array = np.exp(rng.uniform(low, high, (count, 1))).astype(np.float32)
    return samples
