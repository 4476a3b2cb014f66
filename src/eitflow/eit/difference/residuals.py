"""The part of a measured change that no conductivity distribution can explain.

A rig with redundant readings, if only by reciprocity, leaves such residuals. On a working device
they are noise; on a defective one they concentrate on the readings that the defect affects.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eitflow.eit.difference.calibration import label_rows
from eitflow.runtime.arrays import Array, Mask

_MIN_DEGREES_OF_FREEDOM = 12
_RIDGE = 1e-4


@dataclass(frozen=True)
class Residuals:
    values: Array
    """(reading,), in units of the noise level."""
    basis: Array
    """(direction, reading): an orthonormal basis of the fitted subspace."""
    is_included: Mask
    """(reading,)"""
    degrees_of_freedom: float

    @cached_property
    def noise(self) -> float:
        """The implied noise level, or zero if there are too few degrees of freedom."""
        if self.degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
            return 0.0
        norm = np.linalg.norm(self.values[self.is_included])
        return float(norm / np.sqrt(self.degrees_of_freedom))

    def compute_quantile(self, level: float) -> float:
        """Return the order statistic of the absolute residuals at `level`, in [0, 1)."""
        magnitudes = np.abs(self.values[self.is_included])
        rank = int(level * len(magnitudes))
        return float(np.partition(magnitudes, rank)[rank])

    def exclude_readings(self, is_excluded: Mask) -> "Residuals":
        """Return the residuals of a fit without the `is_excluded` readings, by downdating."""
        columns = self.basis[:, is_excluded]
        identity = np.eye(len(columns), dtype=columns.dtype)
        gram = identity - columns @ columns.T
        inverse = np.linalg.inv(gram + _RIDGE * identity)
        values = self.values + inverse @ (columns @ self.values[is_excluded]) @ self.basis
        degrees_of_freedom = np.sum(~is_excluded) - np.sum(inverse * gram)
        return Residuals(values, self.basis, ~is_excluded, float(degrees_of_freedom))


class GainChange(NamedTuple):
    electrodes: Mask
    """(electrode,): those that the channel measures."""
    relative_change: float
    explained_fraction: float
    """Of the residual sum of squares."""


class GainChangeDetector:
    """Tests whether the gain of one channel (a distinct row of `measure`) has changed."""

    def __init__(self, measure: Array, reference: Array, basis: Array) -> None:
        """`reference` is weighted like the residuals, and `basis` is `Residuals.basis`."""
        self._measure, self._reference = measure, reference
        self._channels = channels = label_rows(measure)
        projections = np.zeros((channels.max() + 1, len(basis)))
        np.add.at(projections, channels, (basis * reference).T)
        squared_norms = np.bincount(channels, reference**2)
        self._residual_norms = 1.001 * squared_norms - np.sum(projections**2, axis=1)

    def fit_gain_change(self, residuals: Residuals) -> GainChange:
        """Return the single-channel gain change that best explains `residuals`."""
        values = residuals.values
        inner_products = np.bincount(self._channels, self._reference * values)
        changes = inner_products / (self._residual_norms + 1e-30)
        channel = np.argmax(changes * inner_products)
        fraction = changes[channel] * inner_products[channel] / (values @ values + 1e-30)
        electrodes = self._measure[np.argmax(self._channels == channel)] != 0
        return GainChange(electrodes, float(changes[channel]), float(fraction))
