"""The engine of a Gaussian posterior, which needs no network."""

import numpy as np

from eitflow.inference.mcmc.chains import compute_half_squared_norm
from eitflow.runtime.arrays import Array


class GaussianEngine:
    """Maps noise to mean + sd × noise. The latents are the posterior's principal axes.

    `features` is (2, dimension): the mean and the standard deviation along each axis.
    """

    name = "cpu"
    gpu = None
    preferred_batch_size = 512

    def sample(self, features: Array, noise: Array) -> Array:
        mean, sd = features.astype(np.float32)
        samples: Array = mean + sd * noise
        return samples

    def sample_with_density(self, features: Array, noise: Array) -> tuple[Array, Array]:
        return self.sample(features, noise), -compute_half_squared_norm(noise)
