"""The strata of a difference model's evaluation case."""

import numpy as np

from eitflow.eit.quality.symmetries import has_adjacent_drive, is_invariant_under_half_turn
from eitflow.rigs import Rig
from eitflow_training.strata import label_bin

_NOISE_EDGES = (0.001, 0.004)


def describe_device(rig: Rig, noise_level: float) -> dict[str, str]:
    """Return the strata of `rig` at `noise_level`, which is relative to the median reading."""
    is_used = (rig.drive != 0).any(axis=0) | (rig.measure != 0).any(axis=0)
    missing_count = int(np.sum(~is_used))
    return {
        "protocol": _classify_protocol(rig),
        "noise": label_bin(noise_level, _NOISE_EDGES, ".1%"),
        "missing electrodes": "0"
        if missing_count == 0
        else "1 to 3"
        if missing_count < 4
        else "4 or more",
    }


def _classify_protocol(rig: Rig) -> str:
    if has_adjacent_drive(rig):
        return "adjacent"
    if is_invariant_under_half_turn(rig):
        return "symmetric"
    if np.count_nonzero(rig.drive, axis=1).max() > 2:
        return "distributed"
    steps = np.abs(rig.drive.argmax(axis=1) - rig.drive.argmin(axis=1))
    return "skip" if len(set(np.minimum(steps, rig.electrode_count - steps))) == 1 else "mixed"
