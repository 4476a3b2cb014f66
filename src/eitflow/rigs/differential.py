"""Conversion of frames to differential readings, without blank or single-ended ones.

A single-ended reading includes an offset that depends on the contact impedances and the device's
ground. The offset is constant within a drive pattern, so differences within a pattern cancel it.
"""

from dataclasses import replace

import numpy as np

from eitflow.rigs.rig import Rig
from eitflow.runtime.arrays import Array, Indices, Mask


def find_single_ended(rig: Rig) -> Mask:
    """Return a (reading,) mask of the readings of `rig` that respond to a common-mode potential."""
    mask: Mask = np.abs(rig.measure.sum(axis=1)) > 0.02 * np.abs(rig.measure).sum(axis=1)
    return mask


class DifferentialTransform:
    """Maps frames of the constructor's rig to frames of `self.rig`, which is fully differential."""

    def __init__(self, rig: Rig) -> None:
        rig = _remove_average_reference(rig)
        is_single_ended = find_single_ended(rig)
        self._unchanged = np.flatnonzero(rig.measure.any(axis=1) & ~is_single_ended)
        self._plus, self._minus = _pair_neighbors(rig, np.flatnonzero(is_single_ended))
        self._gain = rig.measure.sum(axis=1)
        self._channels = (rig.measure != 0) & is_single_ended[:, None]
        drive = rig.drive[np.concatenate([self._unchanged, self._plus])]
        self.rig = replace(rig, drive=drive, measure=self(rig.measure.T).T)

    def __call__(self, voltages: Array) -> Array:
        """Transform `voltages`: (..., input reading) -> (..., differential reading)."""
        if not len(self._plus):
            return voltages.take(self._unchanged, axis=-1)
        plus, minus = (voltages[..., k] / self._gain[k] for k in (self._plus, self._minus))
        return np.concatenate([voltages[..., self._unchanged], plus - minus], axis=-1)

    def compute_gain_responses(self, voltages: Array) -> Array:
        """Return the derivatives of the transformed `voltages` by each channel's log gain.

        (input reading,) -> (differential reading, electrode). Only single-ended readings count.
        """
        return self(self._channels.T * np.where(np.isfinite(voltages), voltages, 0)).T


def _remove_average_reference(rig: Rig) -> Rig:
    """Treat an electrode's potential minus the mean of all as single-ended.

    The two differ by a constant in each drive pattern, whichever of them the device reports.
    """
    lowest, highest = rig.measure.min(axis=1, keepdims=True), rig.measure.max(axis=1, keepdims=True)
    common = np.where(highest > -lowest, lowest, highest)
    is_common = np.abs(rig.measure - common) <= 1e-4 * (highest - lowest)
    is_referenced = is_common.sum(axis=1, keepdims=True) == rig.electrode_count - 1
    single_ended = np.where(is_common, 0, rig.measure - common)
    return replace(rig, measure=np.where(is_referenced, single_ended, rig.measure))


def _pair_neighbors(rig: Rig, readings: Indices) -> tuple[Indices, Indices]:
    """Pair the `readings` that share a drive pattern and are consecutive around the ring."""
    electrodes = np.abs(rig.measure).argmax(axis=1)
    readings_by_pattern: dict[bytes, list[int]] = {}
    for reading in readings:
        readings_by_pattern.setdefault((rig.drive[reading] + 0.0).tobytes(), []).append(reading)
    pairs = [np.empty((2, 0), dtype=int)]
    for group in readings_by_pattern.values():
        ordered = np.array(sorted(group, key=electrodes.__getitem__))
        successors = np.roll(ordered, -1)
        # The differences around a ring sum to zero, so drop one: the pair that is farthest apart.
        widest = ((electrodes[successors] - electrodes[ordered]) % rig.electrode_count).argmax()
        pairs.append(np.delete([ordered, successors], widest, axis=1))
    plus, minus = np.hstack(pairs)
    return plus, minus
