"""Detection of pauses and clock jumps between frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median_low

from eitflow.pipeline.recording import Frame

MIN_GAP_PERIODS = 1.75  # one lost frame gives an interval of 2 periods, and jitter stays well below


def iter_frame_gaps(
    frames: Iterable[Frame], rate: float | None
) -> Iterator[tuple[Frame, float | None]]:
    """Yield each frame with the seconds since the previous one if that is a gap, or else None.

    The period is the median of recent intervals, as a device may not reach its nominal `rate`.
    """
    recent_intervals = deque([1 / rate] if rate else [], maxlen=15)
    previous_time: float | None = None
    for frame in frames:
        gap = None
        if previous_time is not None and frame.time is not None:
            interval = frame.time - previous_time
            period = median_low(recent_intervals) if recent_intervals else 0
            gap = interval if interval < 0 or 0 < MIN_GAP_PERIODS * period < interval else None
            recent_intervals.append(interval)
        previous_time = frame.time
        yield frame, gap
