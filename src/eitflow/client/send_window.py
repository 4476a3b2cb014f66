"""A producer's sliding window of frames, from `send` to result. It does no locking and no I/O."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from math import inf
from typing import Any

from eitflow.client.events import Event, FrameError, get_seq_range, parse_event
from eitflow.client.reference_history import ReferenceHistory
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import ConflictError

WINDOW_SIZE = 64
"""The limit on frames in flight: enough for several workers, and few enough for low latency."""


@dataclass
class PendingFrame:
    """A frame that has no event yet."""

    seq: int
    """The caller's sequence number. The service's differs after an invalid frame or a restart."""
    voltages: Array
    time: float | None
    fault: str | None = None
    """Why the frame cannot be imaged, once that is known."""


class SendWindow:
    """Sends `pending_frames[i]` under the service's sequence number `base_seq + i`.

    Every `seq` parameter is the service's number; the events carry the caller's. A `run_id`
    identifies a stream together with its producer.
    """

    def __init__(self, run_id: str, next_seq: int) -> None:
        self.pending_frames: deque[PendingFrame] = deque()
        self.events: deque[Event] = deque()
        self.references = ReferenceHistory()
        self.base_seq = next_seq
        self.next_caller_seq = next_seq
        self._run_id = run_id
        self._acked_seq_end = next_seq  # the service has every number below this
        self._sent_seq_end = next_seq  # no number from this one on has been sent
        self._unacked_results: deque[dict[str, Any]] = deque()

    @property
    def oldest_pending_seq(self) -> int:
        """The caller's sequence number of the oldest frame that has no event yet."""
        return self.next_caller_seq - len(self.pending_frames)

    @property
    def next_unacked_seq(self) -> int:
        """The caller's sequence number of the next frame that the service will accept."""
        return self.oldest_pending_seq + self._acked_count

    @property
    def is_reference_change_due(self) -> bool:
        """Whether a restored stream needs another reference before its next frame."""
        seqs = self.references.unapplied_seqs
        return bool(seqs) and seqs[0] <= self.next_unacked_seq

    @property
    def can_send(self) -> bool:
        return next(self._iter_sendable_frames(), None) is not None

    @property
    def _acked_count(self) -> int:
        return self._acked_seq_end - self.base_seq

    def add_frame(self, voltages: Array, time: float | None, fault: str | None = None) -> int:
        """Append a frame and return the caller's `seq`. One with a `fault` is never sent."""
        self.pending_frames.append(PendingFrame(self.next_caller_seq, voltages, time, fault))
        self.next_caller_seq += 1
        self._emit_events()
        return self.next_caller_seq - 1

    def resume(self, run_id: str, next_seq: int) -> bool:
        """Synchronize with the service on reconnection. Return whether it has lost acked frames."""
        has_lost_frames = next_seq < self._acked_seq_end
        if run_id != self._run_id or next_seq < self.base_seq:
            self._run_id, self.base_seq, self._sent_seq_end = run_id, next_seq, next_seq
        if next_seq > self._sent_seq_end:
            raise ConflictError("another producer has used this stream's token")
        self._acked_seq_end = next_seq
        self._unacked_results.clear()
        return has_lost_frames

    def check_next_seq(self, next_seq: int) -> None:
        """Raise ConflictError if the service's `next_seq` shows that it has lost acked frames."""
        if next_seq < self._acked_seq_end:
            raise ConflictError(f"the stream has rolled back to seq {next_seq}")

    def build_reference_fields(self) -> dict[str, Any]:
        """Return the fields of a PUT that give the next unacked frame its reference."""
        acked = islice(self.pending_frames, self._acked_count)
        frames = ((frame.seq, frame.voltages) for frame in acked)
        return self.references.build_setup_fields(frames, self.next_unacked_seq)

    def start_batch(self) -> list[dict[str, Any]]:
        """Return the messages to send now. All their replies must arrive before the next call."""
        messages = [
            {"seq": seq, "voltages": frame.voltages, "time": frame.time}
            for seq, frame in enumerate(self._iter_sendable_frames(), self._acked_seq_end)
        ]
        self._sent_seq_end = max(self._sent_seq_end, self._acked_seq_end + len(messages))
        return messages

    def record_ack(self, seq: int) -> bool:
        """Record that the service has frame `seq`. Return whether that produced an event."""
        self._acked_seq_end = seq + 1
        return self._emit_events()

    def record_rejection(self, seq: int, error_message: str) -> None:
        """Record that the service rejected frame `seq`, the next unacked one, as invalid."""
        self.pending_frames[seq - self.base_seq].fault = error_message
        self._sent_seq_end = seq
        self._emit_events()

    def record_result(self, message: dict[str, Any]) -> None:
        """Turn the next `message` of the results socket into an event, once its frame is acked.

        Until then, it may be the result of a frame from a producer that has replaced this one.
        """
        if message.get("rollback"):
            raise ConflictError(message["detail"])
        self._unacked_results.append(message)
        self._emit_events()

    def _iter_sendable_frames(self) -> Iterator[PendingFrame]:
        end_seq = next(iter(self.references.unapplied_seqs), inf)
        unacked = islice(self.pending_frames, self._acked_count, WINDOW_SIZE)
        return takewhile(lambda frame: frame.fault is None and frame.seq < end_seq, unacked)

    def _emit_events(self) -> bool:
        event_count, results = len(self.events), self._unacked_results
        while results and (seq_range := get_seq_range(results[0])).stop <= self._acked_seq_end:
            frames = [self._pop_frame() for _ in seq_range]
            self.base_seq = seq_range.stop
            self.events.append(parse_event(results.popleft(), frames[0].seq))
        # An invalid frame waits for the earlier frames' results, so that events stay in order.
        # The next frame then reuses its sequence number on the service.
        while self.pending_frames and (error_message := self.pending_frames[0].fault):
            frame = self._pop_frame()
            self.events.append(FrameError(frame.seq, "invalid_input", error_message, frame.time))
        return len(self.events) > event_count

    def _pop_frame(self) -> PendingFrame:
        frame = self.pending_frames.popleft()
        self.references.record_answer((frame.seq, None if frame.fault else frame.voltages))
        return frame
