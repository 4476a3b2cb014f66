"""A few patterns of log readings that need no model, so that a gateway can compress frames."""

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

_MAX_DEGREE = 5
_MAX_RADIUS = 0.8
_GRID_SIZE = 15
_NOISE_FLOOR = 0.5
"""Relative to the median reading. The logarithm of a smaller reading is noisier."""


class SmoothBasis:
    """The orthonormalized responses of `rig` to polynomial changes inside a uniform disk.

    It depends on the protocol only, so every gateway and worker computes the same basis.
    """

    def __init__(self, rig: Rig) -> None:
        electrodes = np.exp(2j * np.pi * np.arange(rig.electrode_count) / rig.electrode_count)
        distances = np.abs(electrodes[:, None] - electrodes).clip(1 / rig.electrode_count)
        readings = rig.compute_readings(-np.log(distances))
        scales = np.hypot(readings, _NOISE_FLOOR * np.median(np.abs(readings)))
        responses = _compute_responses(rig, electrodes) * (np.sign(readings) / scales)[:, None]
        axes, triangle = np.linalg.qr(responses[:, : max(rig.reading_count // 4, 1)])
        axes *= np.copysign(1, triangle.diagonal())  # The signs depend on the LAPACK library.
        weights = np.maximum(np.abs(readings) / scales, 0.05)
        self.projection: Array = axes * weights[:, None]
        """(reading, component): maps changes in the log readings to coefficients."""
        self.patterns: Array = axes.T / weights
        """(component, reading): the inverse of `projection`."""


def _compute_responses(rig: Rig, electrodes: Array) -> Array:
    """Return the readings' sensitivity to each monomial, by rising degree: (reading, monomial)."""
    axis = np.linspace(-_MAX_RADIUS, _MAX_RADIUS, _GRID_SIZE)
    points = (axis + 1j * axis[:, None]).ravel()
    points = points[np.abs(points) < 1.01 * _MAX_RADIUS]
    fields = 1 / (points - electrodes[:, None])
    sensitivity = (rig.drive @ fields * (rig.measure @ fields).conj()).real
    monomials = [
        points.real**power * points.imag ** (degree - power)
        for degree in range(_MAX_DEGREE + 1)
        for power in range(degree + 1)
    ]
    responses: Array = sensitivity @ np.transpose(monomials)
    return responses
