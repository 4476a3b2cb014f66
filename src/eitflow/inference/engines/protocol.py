"""The interface of every engine."""

from typing import Literal, Protocol

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu

EngineName = Literal["auto", "cpu", "cuda", "tensorrt", "torch"]

# A CUDA graph has fixed shapes. These are also the shapes of a bundle's batch graph.
GRAPH_FRAME_COUNT = 8
GRAPH_SAMPLE_COUNT = 1024

SAMPLE_TOLERANCE = 2e-3
"""The largest difference between two engines' samples, in prior standard deviations."""
LOG_DENSITY_TOLERANCE = 10 * SAMPLE_TOLERANCE


class Engine(Protocol):
    name: str
    preferred_batch_size: int
    """The sample count at which `sample_with_density` is efficient."""

    @property
    def gpu(self) -> Gpu | None: ...

    def sample(self, features: Array, noise: Array) -> Array:
        """Map `noise`, (sample, dimension), to posterior samples given `features`, (feature,)."""

    def sample_with_density(self, features: Array, noise: Array) -> tuple[Array, Array]:
        """Return the same samples and the flow's log density, (sample,), up to a constant.

        If the flow folds a symmetry, the density is divided by the fold probability r(x).
        """


def compute_log_density(noise: Array, jacobians: Array, log_fold_probability: Array) -> Array:
    """Return the log density, (sample,), from the density graph's host or device outputs."""
    _, log_determinant = np.linalg.slogdet(jacobians)
    log_density: Array = -0.5 * np.square(noise).sum(axis=1) - log_determinant
    return log_density - log_fold_probability
