"""A tank's features in canonical orientation.

The gaps are renumbered so that the strongest change is at gap 0 and most of the remainder follows
it. The network then learns each image once, instead of once for each of the ring's 2L symmetries.
"""

from dataclasses import dataclass, replace

import numpy as np

from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.features import stack_features
from eitflow.eit.difference.pairs import GapPairs
from eitflow.runtime.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class RingSymmetry:
    """Maps a canonical image to the rig's: an optional x-axis reflection, then a rotation."""

    index: Indices
    """Into `GapPairs.list_gap_symmetries()`."""
    electrode_count: int

    @property
    def angle(self) -> Array:
        """The counter-clockwise rotation, in radians."""
        return 2 * np.pi * (self.index % self.electrode_count + 0.5) / self.electrode_count

    @property
    def is_mirrored(self) -> Mask:
        return self.index >= self.electrode_count


class CanonicalFeatureExtractor:
    def __init__(self, pairs: GapPairs, components: Array) -> None:
        self._pairs = pairs
        self._components = components
        self._gap_permutations = pairs.list_gap_symmetries()
        self._pair_permutations = pairs.permute_pairs(self._gap_permutations)
        angles = 2 * np.pi * np.arange(pairs.electrode_count) / pairs.electrode_count
        offsets = (angles[:, None] - angles).astype(np.float32)
        self._smoothing_kernel = np.exp(6 * np.cos(offsets))
        self._offset_sines = np.sin(offsets)

    def extract_features(
        self, estimate: LinearEstimate, pooled_variance: Array
    ) -> tuple[Array, RingSymmetry]:
        """Return the canonical features, (frame, feature), and each frame's symmetry."""
        symmetry = self._find_symmetry(estimate.change)
        change = np.take_along_axis(estimate.change, self._pair_permutations[symmetry.index], 1)
        by_gap, invariant = np.hsplit(pooled_variance, [self._pairs.electrode_count])
        by_gap = np.take_along_axis(by_gap, self._gap_permutations[symmetry.index], 1)
        canonical = replace(estimate, change=change)
        return stack_features(canonical, np.hstack([by_gap, invariant]), self._components), symmetry

    def _find_symmetry(self, change: Array) -> RingSymmetry:
        electrode_count = self._pairs.electrode_count
        energy = change**2 @ self._pairs.incidence
        strongest_gap = (energy @ self._smoothing_kernel).argmax(axis=1)
        is_mirrored = (energy * self._offset_sines[:, strongest_gap].T).sum(axis=1) < 0
        return RingSymmetry(strongest_gap + electrode_count * is_mirrored, electrode_count)
