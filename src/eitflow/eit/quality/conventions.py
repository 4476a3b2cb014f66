"""Checks of the readings' signs, units and rounding. All arrays are (reading,)."""

import numpy as np

from eitflow.rigs import Rig, describe_matching_presets
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError

MAX_READING_RATIO = 50
"""The limit on a frame's median ratio to the reference. Objects can reach a tenth of it."""
MAX_BACKGROUND_FACTOR = 5
"""The limit on the ratio of two backgrounds, once the objects are accounted for."""

_MAX_PLAUSIBLE_RATIO = 15
"""The limit on a reading's magnitude, relative to its expected one plus the mean expected one."""


def find_strong_readings(expected: Array) -> Mask:
    """Mask the readings whose `expected` value is far enough from zero to give a sign or ratio."""
    magnitudes = np.abs(expected)
    ordered, count = np.sort(magnitudes), len(magnitudes)  # np.median is four times slower
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    is_strong: Mask = magnitudes > max(0.25 * median, 0.05 * magnitudes.mean())
    return is_strong


def find_reliable_signs(expected: Array) -> Mask:
    """Mask the readings whose sign is certain: all of them, if `expected` has only one sign."""
    is_reliable: Mask = find_strong_readings(expected) | np.all(expected > 0) | np.all(expected < 0)
    return is_reliable


def is_magnitude_only(readings: Array, expected: Array) -> bool:
    """Return whether `readings` are all non-negative although `expected` has mixed signs."""
    return bool(
        0.1 < np.count_nonzero(expected < 0) / len(expected) < 0.9 and not (readings < 0).any()
    )


def compute_median_ratio(readings: Array, expected: Array) -> float:
    """Compute the median of `readings` / `expected`, weighted by the expected magnitudes.

    Large readings lie near the drive, where objects have the smallest effect. Zero readings are
    skipped, as a dead electrode may produce many; the result is 0 if none remains.
    """
    is_nonzero = (readings != 0) & (expected != 0)
    if not is_nonzero.any():
        return 0.0
    ratios, weights = readings[is_nonzero] / expected[is_nonzero], np.abs(expected[is_nonzero])
    order = ratios.argsort()  # np.quantile's weighted median is five times slower
    cumulative_weights = weights[order].cumsum()
    return float(ratios[order[np.searchsorted(cumulative_weights / cumulative_weights[-1], 0.5)]])


def find_plausible_readings(readings: Array, expected: Array, rounding_step: float) -> Mask:
    """Mask the `readings` that are neither NaN, nor too large for any object, nor dropouts.

    A dropout is a zero that rounding `expected` to `rounding_step` cannot explain.
    """
    magnitudes = np.abs(expected)
    limits = _MAX_PLAUSIBLE_RATIO * (magnitudes + magnitudes.sum() / len(magnitudes))
    is_in_range: Mask = np.abs(readings) < limits
    if readings.all():
        return is_in_range
    is_large = (magnitudes > 2 * rounding_step) & find_strong_readings(expected)
    is_dropout: Mask = (readings == 0) & is_large
    return is_in_range & ~is_dropout


def check_factor(factor: float, limit: float) -> None:
    """Raise InputError unless 1 / `limit` < `factor` < `limit`, for frame over reference."""
    if not 1 / limit < abs(factor) < limit:
        raise InputError(
            f"the frame's readings are about {_format_factor(factor)} times the reference's, a "
            "factor that no object can cause; give both in the same units, at the same current"
        )
    if factor < 0:
        raise InputError(
            "the frame's readings have the opposite sign to the reference's; "
            "give both with the same polarity, or multiply one by -1"
        )


def check_signs(
    rig: Rig, reference: Array, uniform_readings: Array, label: str = "reference"
) -> None:
    """Raise InputError unless `reference` has the signs of `uniform_readings`, up to polarity."""
    is_informative = find_strong_readings(uniform_readings) & (reference != 0)
    agreement = (np.sign(reference) * np.sign(uniform_readings))[is_informative]
    if abs(agreement.mean()) < 0.4:
        presets = describe_matching_presets(rig.reading_count, rig.electrode_count)
        raise InputError(
            f"the {label}'s signs do not follow the protocol of rig '{rig.name}'; check its "
            f"drive and measure patterns ({presets})"
        )


def estimate_rounding_step(readings: Array) -> float:
    """Estimate the step to which `readings` were rounded; 0 if they have more than five digits."""
    magnitudes = np.abs(readings[np.abs(readings) > 1e-30])
    if not magnitudes.size:
        return 0.0
    unit = 10 ** (np.ceil(np.log10(magnitudes.max())) - 5)
    multiples = np.rint(magnitudes / unit).astype(int)
    is_rounded = np.abs(magnitudes / unit - multiples).max() <= 0.02
    return float(unit * np.gcd.reduce(multiples)) if is_rounded else 0.0


def _format_factor(factor: float) -> str:
    """Round `factor` to a nearby power of ten, as objects shift a unit conversion slightly."""
    power = 10.0 ** np.rint(np.log10(abs(factor))) if factor else 0.0
    is_near_power = 0.7 * power < abs(factor) < 1.4 * power
    return f"{np.copysign(power, factor):g}" if is_near_power else f"{factor:.3g}"
