"""The Gaussian that preconditions a kernel's proposals."""

from typing import Self

import numpy as np

from eitflow.runtime.arrays import Array


class GaussianProposal:
    def __init__(self, mean: Array, covariance: Array) -> None:
        self.mean = mean.astype(np.float32)
        self.covariance = covariance
        cholesky_factor = np.linalg.cholesky(covariance)
        self._covariance_root = cholesky_factor.T.astype(np.float32)
        self._whitening = np.linalg.inv(cholesky_factor).T.astype(np.float32)

    @classmethod
    def create_standard(cls, dimension: int) -> Self:
        return cls(np.zeros(dimension), np.eye(dimension))

    @classmethod
    def fit(cls, samples: Array) -> Self:
        """Match the mean and covariance of `samples`, (sample, dimension)."""
        covariance = np.atleast_2d(np.cov(samples, rowvar=False))
        return cls(samples.mean(axis=0), covariance + 1e-10 * np.eye(len(covariance)))

    def interpolate_to(self, other: "GaussianProposal", weight: float) -> "GaussianProposal":
        """Interpolate the mean and covariance linearly; a `weight` of 1 gives `other`."""
        return GaussianProposal(
            self.mean + weight * (other.mean - self.mean),
            self.covariance + weight * (other.covariance - self.covariance),
        )

    def widen_to(self, samples: Array, axis_count: int) -> "GaussianProposal":
        """Widen the `axis_count` axes along which `samples`, (sample, dimension), stray most.

        Sampling error spreads the eigenvalues of the whitened samples' second moment, so only their
        excess over the next largest is added to the variance.
        """
        whitened = self.whiten(samples)
        eigenvalues, axes = np.linalg.eigh(whitened.T @ whitened / len(samples))
        baseline = eigenvalues[:-axis_count].max(initial=1)
        root = self.scale_noise((axes * np.sqrt(np.maximum(eigenvalues - baseline, 0))).T)
        return GaussianProposal(self.mean, self.covariance + root.T @ root)

    def scale_noise(self, noise: Array) -> Array:
        """Map standard normal `noise` to zero-mean offsets with this covariance."""
        return noise @ self._covariance_root

    def whiten_gradient(self, gradient: Array) -> Array:
        """Convert a `gradient` by x to one by the whitened coordinates."""
        return gradient @ self._covariance_root.T

    def whiten(self, x: Array) -> Array:
        return (x - self.mean) @ self._whitening
