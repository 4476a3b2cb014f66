"""Breath periods, timed at half of the rise. Peaks are flat, so their timing is noisy."""

from math import hypot
from typing import NamedTuple

import numpy as np

from eitflow.runtime.arrays import Array

_Z_90 = 1.645
_QUANTIZATION_SD = 12**-0.5
"""In frames: the sd of a time that is uniformly distributed between two frames."""


class HalfRisePoint(NamedTuple):
    """The point at which an inspiration reached half of its rise. Serialized by position."""

    seq: float
    time: float
    seq_sd: float
    slope: float
    """The rise per frame."""


def find_half_rise_point(trace: Array, noise_sd: float) -> HalfRisePoint:
    """Interpolate `trace`, whose rows are (seq, time, rise). `noise_sd` is the sd of a rise."""
    peak_rise = trace[:, 2].max()
    (early_seq, _), (seq, time), (late_seq, _) = (
        _find_crossing(trace, fraction * peak_rise) for fraction in (0.25, 0.5, 0.75)
    )
    slope = float(peak_rise / 2 / (late_seq - early_seq))
    return HalfRisePoint(float(seq), float(time), hypot(noise_sd / slope, _QUANTIZATION_SD), slope)


def estimate_period(previous: HalfRisePoint, current: HalfRisePoint) -> dict[str, dict[str, float]]:
    """Return the `Breath` fields `period_frames` and, if the points have times, `rate`."""
    frames, seconds = current.seq - previous.seq, current.time - previous.time
    factor = float(np.exp(_Z_90 * min(hypot(previous.seq_sd, current.seq_sd) / frames, 1)))
    medians = {"period_frames": frames} | ({"rate": 60 / seconds} if seconds > 1e-6 else {})
    return {
        name: {"median": median, "low": median / factor, "high": median * factor}
        for name, median in medians.items()
    }


def _find_crossing(trace: Array, level: float) -> Array:
    """Return the seq and time at which the rise last crossed `level` before its peak."""
    index = np.flatnonzero(trace[: trace[:, 2].argmax(), 2] <= level)[-1]
    below, above = trace[index], trace[index + 1]
    crossing: Array = below + (above - below) * (level - below[2]) / (above[2] - below[2])
    return crossing[:2]
