"""A subscriber's position in a stream, which can tell when the broker has rolled back past it.

A Redis that restarts from an older state loses frames and reuses their seqs. Every frame up to a
cursor was accepted by the cursor's time, so a later frame at such a seq has replaced a lost one.
"""

from math import inf
from typing import NamedTuple

from eitflow_service.brokers.protocol import Broker, StreamSnapshot
from eitflow_service.errors import SequenceError


class Cursor(NamedTuple):
    seq: int
    """The last seq that was sent or skipped."""
    accepted_at: float
    """On the broker's clock. Infinite if it is unknown."""

    def is_lost_in(self, stream: StreamSnapshot) -> bool:
        """Return whether `stream` ends before this cursor, or in a replaced result up to it."""
        is_replaced = stream.last_result_accepted_at > self.accepted_at
        is_passed = stream.next_result_seq <= self.seq + 1
        return stream.next_seq <= self.seq or (is_replaced and is_passed)


def create_cursor(
    stream: StreamSnapshot, after_seq: int | None, accepted_at: float | None
) -> Cursor:
    """Return the cursor at `after_seq`, by default the last frame, accepted at `accepted_at`."""
    if after_seq is None:
        return Cursor(stream.next_seq - 1, stream.updated_at)
    if accepted_at is None and after_seq >= stream.next_seq:
        raise SequenceError(
            f"after={after_seq} is beyond the end of stream '{stream.id}', whose next seq is "
            f"{stream.next_seq}; it was restarted or has lost frames, so resume at an earlier seq",
            expected_seq=stream.next_seq,
        )
    return Cursor(after_seq, stream.updated_at if accepted_at is None else accepted_at)


async def rewind_cursor(broker: Broker, stream: StreamSnapshot, cursor: Cursor) -> Cursor:
    """Return the cursor before the first retained result that replaced a lost one, if any."""
    low = stream.first_retained_seq
    high = end = min(stream.next_result_seq, cursor.seq + 1)
    while low < high:
        middle = (low + high) // 2
        results = await broker.read_results(stream.uid, middle - 1)
        if results and results[0].accepted_at > cursor.accepted_at:
            high = middle
        else:
            low = middle + 1
    if high < end or end == stream.first_retained_seq:
        return Cursor(high - 1, inf)
    # Queued frames may be replacements too. The unchanged time detects that when they complete.
    return Cursor(min(stream.next_seq - 1, cursor.seq), cursor.accepted_at)
