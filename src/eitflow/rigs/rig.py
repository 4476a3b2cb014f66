"""The canonical form of a rig: one drive row and one measure row per reading."""

from bisect import bisect
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask

MAX_READINGS = 8192
MIN_ELECTRODES = 4
MAX_ELECTRODES = 128


@dataclass(frozen=True, eq=False)
class Rig:
    """Reading k is `measure[k] @ R @ drive[k]`, for the body's transfer matrix R."""

    name: str
    drive: Array
    """(reading, electrode): the currents into the body during each reading."""
    measure: Array
    """(reading, electrode): each reading's weights on the electrode potentials.

    A row of zeros marks a blank reading, whose value is ignored.
    """
    first_electrode_deg: float = 90.0
    clockwise: bool = True
    magnitudes: bool = False
    """Whether the device reports absolute values instead of signed readings."""

    def __repr__(self) -> str:
        return f"<Rig {self}>"

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.electrode_count} electrodes, {self.reading_count} "
            f"{'magnitudes' if self.magnitudes else 'readings'}, "
            f"electrode 1 at {self.first_electrode_deg:g}°, "
            f"{'clockwise' if self.clockwise else 'counter-clockwise'}"
        )

    @property
    def reading_count(self) -> int:
        return len(self.drive)

    @property
    def electrode_count(self) -> int:
        return int(self.drive.shape[1])

    def compute_readings(self, transfer: Array) -> Array:
        """Apply the protocol to `transfer`: (..., electrode, electrode) -> (..., reading)."""
        readings: Array = np.einsum("...kf,kf->...k", self.measure @ transfer, self.drive)
        return readings

    def select_readings(self, readings: Indices | Mask) -> Self:
        """Return a rig with only `readings`, given as indices or as a mask."""
        return replace(self, drive=self.drive[readings], measure=self.measure[readings])

    def find_readings_in(self, other: "Rig") -> Indices | None:
        """Return the index in `other` of each of this rig's readings, or None if one is absent.

        Readings match regardless of their current amplitude.
        """
        indices_by_key: dict[bytes, list[int]] = {}
        for index, key in enumerate(other._compute_reading_keys()):
            indices_by_key.setdefault(key, []).append(index)
        matches = [-1]
        for key in self._compute_reading_keys():
            if not (candidates := indices_by_key.get(key)):
                return None
            # If `other` repeats the reading, use its first occurrence after the previous match.
            matches.append(candidates[bisect(candidates, matches[-1]) % len(candidates)])
        return np.array(matches[1:])

    def _compute_reading_keys(self) -> list[bytes]:
        unit_drive = self.drive / np.abs(self.drive).max(axis=1, keepdims=True)
        # Adding zero turns −0.0, whose bytes differ, into 0.0.
        return [row.tobytes() for row in np.hstack([unit_drive, self.measure]).round(6) + 0.0]
