"""Expand the 104 independent readings of the 16-electrode adjacent protocol to all 208."""

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Indices, Mask


def _find_pair_indices(rig: Rig) -> tuple[Indices, Indices]:
    """Return the first electrode of each reading's driving pair and of its sensing pair."""
    return rig.drive.argmax(axis=1), rig.measure.argmin(axis=1)


def find_independent_readings(rig: Rig) -> Mask:
    """Return a (reading,) mask of the readings whose sensing pair follows their driving pair."""
    driving, sensing = _find_pair_indices(rig)
    return sensing > driving


def find_reciprocal_readings(rig: Rig) -> Indices:
    """Return the index of the reading that swaps each reading's driving and sensing pairs."""
    driving, sensing = _find_pair_indices(rig)
    indices = np.zeros((rig.electrode_count,) * 2, dtype=np.intp)
    indices[driving, sensing] = range(rig.reading_count)
    return indices[sensing, driving]


def find_independent_sources(rig: Rig) -> Indices:
    """Return the index of the independent reading that equals each reading by reciprocity."""
    own_indices = np.arange(rig.reading_count)
    return np.where(find_independent_readings(rig), own_indices, find_reciprocal_readings(rig))
