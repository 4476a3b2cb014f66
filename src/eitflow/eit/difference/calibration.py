"""Estimation of a device's gains and common-mode leakage from the reference alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices

CalibrationMethod = Literal["auto", "overall", "per-reading"]

_CROSSOVERS = {
    "auto": np.geomspace(0.01, 30, 16),
    "overall": np.array([1e3]),
    "per-reading": np.array([0.01]),
}
"""Candidate magnitudes, relative to the RMS reading, at which gain errors equal additive errors."""
_MAX_GAIN_SD = 0.25
"""A larger spread of gains implies a device that was built with a gain for each reading."""
_MIN_GAIN = 0.05
_MIN_PATTERN_COUNT = 8
"""The number of drive patterns in which a channel must be read to estimate its offset."""


@dataclass(frozen=True)
class Calibration:
    gains: Array
    """(reading,): the device's reading divided by the model's."""
    leakage: Array
    """(reading, pattern): the response to each pattern's common-mode voltage. May be empty."""


def calibrate_device(
    rig: Rig, reference: Array, expected: Array, method: CalibrationMethod
) -> Calibration:
    """Fit the measured `reference` to `expected`, the model's readings of a typical reference."""
    magnitude = np.abs(reference).sum() / np.abs(expected).sum()
    overall_gain = np.copysign(magnitude, reference @ np.sign(expected))
    normalized = reference / overall_gain
    offsets = _estimate_offsets(label_rows(rig.measure), normalized - expected)
    gains = overall_gain * _estimate_gains(normalized - offsets, expected, _CROSSOVERS[method])
    return Calibration(gains, split_by_pattern(rig, offsets))


def label_rows(rows: Array) -> Indices:
    """Label `rows` from 0 in order of first appearance, so that equal rows have equal labels."""
    labels: dict[bytes, int] = {}
    # Adding 0.0 turns -0.0 into 0.0, whose bytes differ.
    return np.array([labels.setdefault(row.tobytes(), len(labels)) for row in rows + 0.0])


def split_by_pattern(rig: Rig, offsets: Array) -> Array:
    """Split `offsets` by drive pattern, omitting zero columns: (reading,) -> (reading, pattern)."""
    patterns = label_rows(rig.drive)
    columns: Array = offsets[:, None] * (patterns[:, None] == np.unique(patterns[offsets != 0]))
    return columns


def _estimate_gains(reference: Array, expected: Array, crossovers: Array) -> Array:
    """Fit `reference` ~ N(gu, a²(u² + k²)) by maximum likelihood, where u is `expected`.

    Readings well above the crossover k get an individual gain, and those below it get g.
    """
    floors = np.mean(expected**2) * crossovers[:, None] ** 2
    weights = 1 / (expected**2 + floors)
    overall_gains = weights @ (expected * reference) / (weights @ expected**2)
    variances = np.mean(weights * (reference - overall_gains[:, None] * expected) ** 2, axis=1)
    best = np.argmin(np.log(variances + 1e-20) - np.log(weights).mean(axis=1))
    if variances[best] > _MAX_GAIN_SD**2:
        best = np.argmin(crossovers)
    gains = weights[best] * (expected * reference + overall_gains[best] * floors[best])
    # A reading near zero or of the wrong sign is invalid; dividing by it would amplify the error.
    valid_gains: Array = np.where(gains > _MIN_GAIN, gains, 1)
    return valid_gains


def _estimate_offsets(channels: Indices, misfit: Array) -> Array:
    """Return each reading's channel offset, or zeros unless offsets explain most of `misfit`.

    An amplifier with poor common-mode rejection adds such an offset, and objects change it.
    """
    counts = np.bincount(channels)
    means = np.bincount(channels, misfit) / counts
    offsets: Array = (means - means.mean())[channels]
    explains_misfit = np.var(misfit - offsets) < np.var(misfit) / 2 - 1e-12
    if np.median(counts) >= _MIN_PATTERN_COUNT and explains_misfit:
        return offsets
    return np.zeros_like(offsets)
