"""Steps of PEEP, found as jumps in the breaths' end-expiratory level."""

from typing import NamedTuple

import numpy as np
from scipy import signal

from eitflow.runtime.arrays import Array

_WINDOW = 3
"""In breaths: the number compared on each side of a jump, and the shortest step."""
_MIN_JUMP_TO_NOISE = 5
_SD_PER_MEDIAN_DEVIATION = 1.4826


class LevelJump(NamedTuple):
    breath: int
    """The index of the last breath that starts at the earlier level."""
    size: float


def find_level_jumps(levels: Array, min_size: float) -> list[LevelJump]:
    """Return the lasting jumps in `levels`, (breath,), that exceed both `min_size` and the noise.

    The noise is the breath-to-breath scatter, so spontaneous breathing needs larger jumps.
    """
    if len(levels) < 2 * _WINDOW:
        return []
    windows = np.lib.stride_tricks.sliding_window_view(levels, _WINDOW)
    medians = np.median(windows, axis=1)
    sizes = medians[_WINDOW:] - medians[:-_WINDOW]
    changes = np.diff(levels)
    noise_sd = _SD_PER_MEDIAN_DEVIATION * np.median(np.abs(np.diff(changes))) / np.sqrt(6)
    immediate = changes[_WINDOW - 1 : len(changes) - _WINDOW + 1]
    # A jump must be abrupt and must last, unlike a drift or a sigh.
    abrupt = immediate - np.median(changes)
    scores = np.minimum(np.abs(sizes), abrupt * np.sign(sizes))
    threshold = max(min_size, _MIN_JUMP_TO_NOISE * noise_sd)
    peaks = signal.find_peaks(np.pad(scores, 1), height=threshold, distance=_WINDOW)[0] - 1
    return [LevelJump(int(index) + _WINDOW - 1, float(sizes[index])) for index in peaks]
