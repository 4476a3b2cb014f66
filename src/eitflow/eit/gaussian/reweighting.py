"""One reweighting step, which concentrates the prior's variance where a first image has changed.

A stationary prior spreads an object's contrast over its surroundings, and rings about it. The
sparse prior is w(p) f(p), for the same field f and weights w that are large only on the first
image's support. Its estimate replaces the first to the extent that its evidence is higher.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import sposv

from eitflow.eit.gaussian.prior import MaternModes
from eitflow.runtime.arrays import Array, Indices

_SUPPORT_LEVELS = (0.12, 0.7)
"""The magnitudes, relative to the first image's peak, between which a weight rises."""
_MIN_WEIGHT, _MAX_WEIGHT = 0.1, 1.3
_EVIDENCE_LEVELS = (0.2, 0.7)
"""The log Bayes factors per measurement between which the sparsity rises from 0 to 1. The weights
come from the same data, so even a smooth change reaches the lower one."""
_MAX_ROW_COUNT = 160
_MIN_ROW_GAIN = 0.3
"""A measurement is omitted if its signal's prior sd is below this fraction of its noise's."""
_MIN_ROW_COUNT = 8


class SparseEstimate(NamedTuple):
    coefficients: Array
    """(mode,)"""
    sparsity: float
    """The sparse prior's weight in `coefficients`, from 0 to 1."""


class ReweightedEstimator:
    """Estimates the coefficients of `modes` from noisy measurements along `directions`."""

    def __init__(self, modes: MaternModes, directions: Array) -> None:
        """`directions`, (measurement, mode), are orthonormal and descend in precision."""
        self._modes, self._directions = modes, np.ascontiguousarray(directions[:_MAX_ROW_COUNT])
        self._sensitivities = modes.projection @ self._directions.T
        """(landmark, measurement): the response to the field's value at each landmark."""

    def reweight_estimate(self, coefficients: Array, gains: Array, data: Array) -> SparseEstimate:
        """Improve `coefficients`, (mode,), the posterior mean under the stationary prior.

        `data` = `gains` × the measurements + standard normal errors; both are (measurement,).
        """
        modes, count = self._modes, int(np.sum(gains[:_MAX_ROW_COUNT] > _MIN_ROW_GAIN))
        if count < _MIN_ROW_COUNT or not coefficients.any():
            return SparseEstimate(coefficients, 0.0)
        gains, data = gains[:count], data[:count]
        # The weights supply the detail, so the smoother half of the modes is enough for f.
        smooth = slice(max(len(modes) // 2, 2 * count))
        support, excess_weights = _find_support(modes.tapered_values @ coefficients)
        weighted_modes = excess_weights[:, None] * modes.landmark_values[support, smooth]
        jacobian = self._sensitivities[support, :count].T @ weighted_modes
        jacobian += _MIN_WEIGHT * self._directions[:count, smooth]
        jacobian *= gains[:, None]
        factor, dual, _ = sposv(jacobian @ jacobian.T + np.eye(count, dtype=np.float32), data)

        field = dual @ jacobian
        sparse = (weighted_modes @ field) @ modes.projection[support]
        sparse[smooth] += _MIN_WEIGHT * field
        sparsity = _compute_sparsity(data, 1 + gains**2, data @ dual, factor.diagonal() ** 2)
        return SparseEstimate(coefficients + sparsity * (sparse - coefficients), sparsity)


def _find_support(image: Array) -> tuple[Indices, Array]:
    """Return the indices in `image` whose weights exceed the minimum, and by how much."""
    magnitudes = np.abs(image - np.partition(image, len(image) // 2)[len(image) // 2])
    low, high = (level * magnitudes.max() for level in _SUPPORT_LEVELS)
    support = np.flatnonzero(magnitudes > low)
    levels = np.minimum((magnitudes[support] - low) / (high - low), 1)
    return support, (_MAX_WEIGHT - _MIN_WEIGHT) * levels


def _compute_sparsity(data: Array, variances: Array, sparse_norm: float, pivots: Array) -> float:
    """Compare the evidence of the priors, each at its best overall scale.

    `variances` are those of `data` under the stationary prior. Under the sparse one, `data` has the
    squared Mahalanobis norm `sparse_norm`, and its covariance the determinant ∏ `pivots`.
    """
    norm_ratio = data**2 @ (1 / variances) / sparse_norm
    log_bayes_factor = (np.log(norm_ratio) + np.log(variances / pivots).sum() / len(data)) / 2
    low, high = _EVIDENCE_LEVELS
    return min(max(float(log_bayes_factor - low) / (high - low), 0.0), 1.0)
