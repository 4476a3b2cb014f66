"""The checks on a frame or a reference that need no fit: signs, dead electrodes and ranges."""

from dataclasses import dataclass

import numpy as np

from eitflow.eit.quality import conventions
from eitflow.eit.quality.electrodes import ElectrodeIncidence
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError


@dataclass(frozen=True)
class ScreenedReadings:
    readings: Array
    """(reading,): with signs restored if the device reports magnitudes."""
    ratio: float
    """The median ratio of `readings` to the expected readings."""
    is_usable: Mask
    """(reading,)"""
    is_missing: Mask
    """(reading,): missing or out of range, other than on a dead electrode."""
    is_dead: Mask
    """(electrode,)"""


class ReadingScreener:
    """Finds the usable readings of `rig`, and raises InputError if there are too few."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._require_min_count("rig", np.ones(rig.reading_count, bool))
        self.incidence = ElectrodeIncidence(rig)

    def screen_readings(
        self, label: str, readings: Array, expected: Array, mask: Mask, rounding_step: float
    ) -> ScreenedReadings:
        """Compare `readings` with `expected` where `mask` is true. `label` names them in errors."""
        if self._rig.magnitudes or conventions.is_magnitude_only(readings, expected):
            readings = np.copysign(readings, expected)
            mask = mask & conventions.find_reliable_signs(expected)
        is_present = self._require_min_count(label, mask & (np.abs(readings) > 0))
        ratio = conventions.compute_median_ratio(readings[is_present], expected[is_present])
        is_dead = self.incidence.find_dead_electrodes(readings, ratio * expected, mask)

        is_live = mask
        if is_dead.any():  # Dead electrodes bias the ratio, so it is estimated again without them.
            is_live = mask & ~self.incidence.find_affected_readings(is_dead)
            is_present = self._require_min_count(label, is_present & is_live)
            ratio = conventions.compute_median_ratio(readings[is_present], expected[is_present])
        is_plausible = conventions.find_plausible_readings(
            readings, ratio * expected, rounding_step
        )
        is_usable = self._require_min_count(label, is_live & is_plausible)
        return ScreenedReadings(readings, ratio, is_usable, is_live & ~is_plausible, is_dead)

    def _require_min_count(self, label: str, is_usable: Mask) -> Mask:
        if np.count_nonzero(is_usable) < self._rig.electrode_count:
            raise InputError(
                f"only {is_usable.sum()} readings of the {label} are usable (minimum "
                f"{self._rig.electrode_count}); the others are missing, zero, stuck or measured on "
                "driven electrodes. Check the rig, the layout of the file, and that the device was "
                "measuring"
            )
        return is_usable
