"""A prior as a transform of standard normal latents, so that samples stay within its support."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from eitflow.problems.spec import Marginal
from eitflow.runtime.arrays import Array, Mask

_BOUND_MARGIN = 1e-6  # of a uniform's range: rounding to single precision must not cross its bounds
_MAX_LOG = 80  # finite in single precision
_UNIT_VARIANCE_WIDTH = 12**0.5  # the width of a uniform distribution with variance 1


class PriorTransform:
    def __init__(self, marginals: dict[str, Marginal]) -> None:
        expanded = [marginal for marginal in marginals.values() for _ in range(marginal.count)]
        self.dimension = len(expanded)
        self._uniform = np.flatnonzero([marginal.uniform is not None for marginal in expanded])
        self._log = np.flatnonzero([marginal.log for marginal in expanded])
        arguments = [marginal.uniform or marginal.normal for marginal in expanded]
        self._offset, self._scale = np.array(arguments).T
        self._scale[self._uniform] -= self._offset[self._uniform]  # upper bound -> width

    def __call__(self, latents: Array) -> Array:
        """Map `latents`, (sample, latent), to float64 parameters, (sample, parameter)."""
        values = latents.astype(np.float64)
        fractions = ndtr(values[:, self._uniform])
        values[:, self._uniform] = fractions.clip(_BOUND_MARGIN, 1 - _BOUND_MARGIN)
        values *= self._scale
        values += self._offset
        values[:, self._log] = np.exp(values[:, self._log].clip(-_MAX_LOG, _MAX_LOG))
        return values

    def to_bounded(self, latents: Array) -> Array:
        """Map uniform `latents` to standardized parameters, which are undistorted at the bounds."""
        values = latents.copy()
        values[:, self._uniform] = (ndtr(latents[:, self._uniform]) - 0.5) * _UNIT_VARIANCE_WIDTH
        return values

    def from_bounded(self, values: Array) -> Array:
        """Invert `to_bounded` on one posterior's samples, which may be out of bounds.

        Reflection undoes a blurred edge. Samples that are mostly beyond a bound are truncated.
        """
        latents = values.astype(np.float64)
        for index in np.flatnonzero(self.find_beyond_bounds(values, 0.5)):
            latents[:, index] = _truncate_samples(latents[:, index])
        fractions = 1 - np.abs((latents[:, self._uniform] / _UNIT_VARIANCE_WIDTH + 0.5) % 2 - 1)
        latents[:, self._uniform] = ndtri(fractions)
        return latents

    def find_beyond_bounds(self, values: Array, fraction: float) -> Mask:
        """Mask the parameters for which over `fraction` of the bounded `values` pass one bound."""
        uniform, is_beyond = values[:, self._uniform], np.zeros(self.dimension, bool)
        tails = np.array([uniform, -uniform]) > _UNIT_VARIANCE_WIDTH / 2
        is_beyond[self._uniform] = tails.mean(axis=1).max(axis=0) > fraction
        return is_beyond


def _truncate_samples(values: Array) -> Array:
    """Map the normal fit of `values` onto its tail within the nearer bound, by quantile."""
    mean, sd = values.mean(), values.std() + 1e-9
    outward, excess = np.sign(mean), (abs(mean) - _UNIT_VARIANCE_WIDTH / 2) / sd
    scores = ndtri_exp(log_ndtr(outward * (values - mean) / sd) + log_ndtr(-excess))
    truncated: Array = mean + outward * sd * scores
    return truncated
