"""Release frames in real time."""

import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from eitflow.runtime.arrays import Array

# After a longer stall the schedule is shifted, so that the late frames are not sent in a burst.
MAX_CATCH_UP_SECONDS = 0.25


class ScheduledFrame(NamedTuple):
    voltages: "Array"
    timestamp: float | None
    """In seconds, or None for the time at which the frame is sent."""
    delay_seconds: float
    """From the previous frame to this one."""
    reference: "Array | None" = None
    """The reference from this frame on, if it changes."""
    use_clock: bool = True
    """False if the frames are not sent at their true rate, and so have no time of their own."""


def compute_frame_interval(rate: float) -> float:
    """Return the seconds between frames at `rate` frames per second. A rate of 0 is unlimited."""
    return 1 / rate if rate else 0


def throttle_frames(frames: Iterable[ScheduledFrame]) -> Iterator[ScheduledFrame]:
    """Yield each of `frames`, sleeping until it is due."""
    due_time = None
    for frame in frames:
        now = time.monotonic()
        earliest_time = now - MAX_CATCH_UP_SECONDS
        due_time = now if due_time is None else max(due_time + frame.delay_seconds, earliest_time)
        time.sleep(max(due_time - now, 0))
        yield frame
