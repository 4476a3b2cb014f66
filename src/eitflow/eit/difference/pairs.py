"""The measurement basis of a single ring of L electrodes.

Gap i lies between electrodes i and i + 1. D[i, j] is the voltage across gap j while unit current
is driven across gap i. D is symmetric and its rows sum to zero, so its entries above the diagonal
determine every reading of every rig. Only the entries of adjacent gaps depend on the contact
impedances. The other entries are the coordinates.
"""

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices


class GapPairs:
    """A `MeasurementBasis` of the L(L − 3)/2 pairs of gaps that share no electrode."""

    def __init__(self, electrode_count: int) -> None:
        self.electrode_count = electrode_count
        first, second = np.triu_indices(electrode_count, 1)
        separation = np.minimum(second - first, electrode_count - second + first)
        is_disjoint = separation > 1
        self._first, self._second = first[is_disjoint], second[is_disjoint]
        self._separation = separation[is_disjoint]
        identity = np.eye(electrode_count, dtype=np.float32)
        self.incidence: Array = identity[self._first] + identity[self._second]
        """(pair, gap): 1 where the pair contains the gap."""

    def __len__(self) -> int:
        return len(self._first)

    def project_transfer(self, transfer: Array) -> Array:
        """Return D at each pair: (..., electrode, electrode) -> (..., pair)."""
        across = transfer - np.roll(transfer, -1, axis=-1)
        entries: Array = (across - np.roll(across, -1, axis=-2))[..., self._first, self._second]
        return entries

    def compute_sensitivity(self, rig: Rig) -> Array:
        """Return the Jacobian of `rig`'s readings with respect to D: (reading, pair)."""
        drive, measure = (
            np.cumsum(rows - rows.mean(axis=1, keepdims=True), axis=1).T
            for rows in (rig.drive, rig.measure)
        )
        i, j = self._first, self._second
        sensitivity: Array = ((drive[j] - drive[i]) * (measure[i] - measure[j])).T
        return sensitivity

    def group_coordinates(self) -> Array:
        """Return (pair, group): one group for each gap, then one for each separation of gaps."""
        return np.hstack([self.incidence, self._separation[:, None] == np.unique(self._separation)])

    def permute_coordinates(self, electrode_permutation: Indices) -> Indices:
        """Return the pair permutation for a rotation or reflection of the electrodes."""
        first, second = electrode_permutation[:2]
        is_reflection = (second - first) % self.electrode_count != 1
        return self.permute_pairs(np.roll(electrode_permutation, -1 if is_reflection else 0))

    def permute_pairs(self, gaps: Indices) -> Indices:
        """Return the pair permutation for a symmetry of the gaps: (..., gap) -> (..., pair)."""
        i, j = self._first, self._second
        pair_indices = np.zeros((self.electrode_count, self.electrode_count), dtype=int)
        pair_indices[i, j] = pair_indices[j, i] = np.arange(len(self))
        return pair_indices[gaps[..., i], gaps[..., j]]

    def list_gap_symmetries(self) -> Indices:
        """Return (2L, gap): permutation p starts at gap p mod L, and is reversed if p ≥ L."""
        gaps = np.arange(self.electrode_count)
        permutations: Indices = np.vstack([gaps[:, None] + gaps, gaps[:, None] - gaps]) % len(gaps)
        return permutations


class FlooredGapPairs(GapPairs):
    """The same pairs, for electrodes in any arrangement. Only consecutive numbers form a gap.

    Off a single ring, entries of a reference's D pass through zero, so a change cannot be relative
    to them. `project_transfer` is for references, and bounds their entries away from zero.
    """

    _FLOOR = 0.3
    """Relative to the median magnitude of the entries."""

    def project_transfer(self, transfer: Array) -> Array:
        entries = super().project_transfer(transfer)
        floor = self._FLOOR * np.median(np.abs(entries), axis=-1, keepdims=True)
        floored: Array = np.copysign(np.hypot(entries, floor), entries)
        return floored

    def project_change(self, change: Array) -> Array:
        """Return D at each pair, for the difference of two transfer matrices."""
        return super().project_transfer(change)
