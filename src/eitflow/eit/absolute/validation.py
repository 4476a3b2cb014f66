"""Faults in a benchmark frame that the prior predictive distance misses or cannot identify."""

import numpy as np

from eitflow.eit.absolute.features import RECIPROCAL_PAIRS
from eitflow.eit.absolute.forward import NOISE_SD, RIG
from eitflow.eit.quality.conventions import MAX_BACKGROUND_FACTOR, compute_median_ratio
from eitflow.eit.quality.electrodes import ElectrodeIncidence
from eitflow.eit.quality.reading_order import check_order
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning

# One valid frame in 10,000 exceeds each: χ² of 91 reciprocal pairs, and the largest of 16 z-scores.
_MAX_CHI_SQUARE = 150
_MAX_GAIN_Z_SCORE = 4.5

_CHANNELS = np.eye(RIG.electrode_count)[RIG.measure.argmax(axis=1)]
_GAIN_SIGNATURES = _CHANNELS[RECIPROCAL_PAIRS[:, 0]] - _CHANNELS[RECIPROCAL_PAIRS[:, 1]]


def restore_polarity(voltages: Array) -> Array:
    """Negate `voltages` that are magnitudes or have reversed polarity; the rig's are negative."""
    return -voltages if voltages.sum() > 0 else voltages


def diagnose_frame(
    voltages: Array, uniform_readings: Array, *, is_outlier: bool
) -> list[FrameWarning]:
    """Return the warnings for `voltages`, or raise InputError if they are in another order.

    The expensive checks run only if the frame `is_outlier` or violates reciprocity.
    """
    is_reciprocal = _is_reciprocal(voltages, uniform_readings)
    if is_reciprocal and not is_outlier:
        return []
    check_order("the frame", RIG, voltages, lambda readings: readings, uniform_readings)
    ratio = compute_median_ratio(voltages, uniform_readings)
    if not 1 / MAX_BACKGROUND_FACTOR < ratio < MAX_BACKGROUND_FACTOR:
        message = (
            f"The readings are {ratio:.3g} times those at conductivity 1, so the image is wrong. "
            "Send volts, at a current of 0.1 A."
        )
        return [FrameWarning(code="wrong_scale", message=message)]
    is_dead = ElectrodeIncidence(RIG).find_dead_electrodes(
        voltages, ratio * uniform_readings, mask=np.full(RIG.reading_count, True)
    )
    if is_dead.any():
        numbers = (np.flatnonzero(is_dead) + 1).tolist()
        message = (
            f"The readings of electrode {', '.join(map(str, numbers))} are zero or stuck, and this "
            "model cannot leave them out, so the image is wrong. Check the contact and the cable."
        )
        return [FrameWarning(code="bad_electrode", message=message, electrodes=numbers)]
    message = (
        f"Readings that should agree by reciprocity differ by more than noise of sd {NOISE_SD:g} "
        "explains, so the image may be wrong. Check the channels' gains and the noise."
    )
    return [] if is_reciprocal else [FrameWarning(code="inconsistent_frame", message=message)]


def _is_reciprocal(voltages: Array, uniform_readings: Array) -> bool:
    """Test the reciprocal differences as a whole, and for a gain error in any one channel."""
    first, second = RECIPROCAL_PAIRS.T
    errors = (voltages[first] - voltages[second]) / (np.sqrt(2) * NOISE_SD)
    signatures = _GAIN_SIGNATURES * uniform_readings[first, None]
    z_scores = errors @ signatures / (np.linalg.norm(signatures, axis=0) + 1e-30)
    return bool(errors @ errors < _MAX_CHI_SQUARE and abs(z_scores).max() < _MAX_GAIN_Z_SCORE)
