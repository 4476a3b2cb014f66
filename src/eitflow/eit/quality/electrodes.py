"""Detection of dead electrodes."""

import numpy as np

from eitflow.eit.quality.conventions import find_plausible_readings
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask

_ALL_INVALID_FRACTION = 0.99
_DEAD_FRACTION = 0.8
"""An electrode is dead if this fraction of the readings that it measures or drives is invalid."""
_MIN_RELATIVE_MAGNITUDE = 0.05
"""A reading is invalid below this fraction of its expected magnitude."""


class ElectrodeIncidence:
    """The (electrode, reading) incidence matrices of a rig's measurements and drives.

    Distributed drives do not count, since excluding one electrode would then exclude every reading.
    """

    def __init__(self, rig: Rig) -> None:
        self.measure = (rig.measure != 0).T.astype(np.float32)
        self.drive = ((rig.drive != 0).T & ~find_distributed_drives(rig)).astype(np.float32)

    def find_affected_readings(self, electrodes: Mask) -> Mask:
        """Mask the readings that `electrodes` measure or drive: (electrode,) -> (reading,)."""
        is_affected: Mask = electrodes @ self.measure + electrodes @ self.drive > 0
        return is_affected

    def find_dead_electrodes(self, readings: Array, expected: Array, mask: Mask) -> Mask:
        """Mask the electrodes whose `readings` are missing, out of range, near zero or stuck.

        Only the readings in `mask` are compared with `expected`: (reading,) -> (electrode,).
        """
        magnitudes, expected = np.abs(readings), np.abs(expected)
        is_invalid = ~find_plausible_readings(magnitudes, expected, rounding_step=0)
        is_invalid |= magnitudes < _MIN_RELATIVE_MAGNITUDE * expected
        is_invalid |= _find_stuck_readings(magnitudes, expected, mask)
        if not is_invalid.any():
            return np.zeros(len(self.measure), bool)
        is_dead: Mask = average_by_electrode(self.measure, is_invalid, mask) > _ALL_INVALID_FRACTION
        # A dead electrode corrupts whole drive patterns, which must not count against the others.
        remaining = mask & (is_dead @ self.drive == 0)
        is_dead |= average_by_electrode(self.measure, is_invalid, remaining) >= _DEAD_FRACTION
        remaining = mask & ~self.find_affected_readings(is_dead)
        is_dead |= average_by_electrode(self.drive, is_invalid, remaining) >= _DEAD_FRACTION
        return is_dead


def find_distributed_drives(rig: Rig) -> Mask:
    """Mask the readings whose pattern drives most electrodes at once: (reading,)."""
    is_distributed: Mask = np.count_nonzero(rig.drive, axis=1) > max(2, rig.electrode_count / 2)
    return is_distributed


def compute_drive_fault_jacobian(rig: Rig, electrodes: Mask) -> Array:
    """Return (reading, column), which spans the effect of any wrong current at `electrodes`."""
    return (rig.drive[:, electrodes, None] * rig.measure[:, None]).reshape(rig.reading_count, -1)


def average_by_electrode(incidence: Array, values: Array | Mask, mask: Mask) -> Array:
    """Average `values` over each electrode's readings in `mask`; 0 if it has none.

    `incidence` is (electrode, reading), and the result is (electrode,).
    """
    means: Array = incidence @ (values * mask) / np.maximum(incidence @ mask, 1)
    return means


def _find_stuck_readings(magnitudes: Array, expected: Array, mask: Mask) -> Mask:
    """Mask the readings within 1% of the mode of those that deviate from `expected`."""
    outliers = np.sort(magnitudes[mask & (np.abs(magnitudes - expected) > 0.3 * expected)])
    if len(outliers) < 8:
        return np.zeros(len(magnitudes), dtype=bool)
    counts = np.searchsorted(outliers, 1.01 * outliers, side="right") - np.arange(len(outliers))
    mode = outliers[counts.argmax()]
    is_stuck: Mask = np.abs(magnitudes - mode) <= 0.01 * mode
    return is_stuck
