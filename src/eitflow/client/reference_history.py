"""A producer's copy of its stream's reference, from which it restores a stream that was lost."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.pipeline.processors.reference import ReferenceAverager, ReferenceState
from eitflow.runtime.arrays import Array

SentFrame = tuple[int, Array | None]
"""The caller's `seq`, and the voltages if the service accepted them."""


class ReferenceHistory:
    """Repeats the service's averaging, so that each unanswered frame can keep its own reference.

    Every `seq` is the caller's. In a state, `reference` is the one in use.
    """

    def __init__(self) -> None:
        self._state: ReferenceState | None = None  # after the last answered frame
        self._changes: dict[int, ReferenceState] = {}
        self.unapplied_seqs: deque[int] = deque()
        """Where the reference changes in ways that a restored stream does not have yet."""

    def record_change(self, seq: int, frames_left: int, reference: Array | None) -> None:
        """Record that the service has a new reference, or averages one, from frame `seq` on."""
        self._changes = {key: state for key, state in self._changes.items() if key < seq}
        self._changes[seq] = ReferenceState(frames_left, None, reference)
        self.unapplied_seqs.clear()

    def record_restoration(self, seq: int) -> None:
        """Record that the service has the state before frame `seq`, and no later change."""
        self.unapplied_seqs = deque(key for key in self._changes if key > seq)

    def record_answer(self, frame: SentFrame) -> None:
        """Advance past `frame`, which is never sent again."""
        self._state = self._advance_state(self._state, frame)
        self._changes.pop(frame[0], None)

    def build_setup_fields(self, unanswered: Iterable[SentFrame], seq: int) -> dict[str, Any]:
        """Return the PUT's fields for the state before frame `seq`, which follows `unanswered`."""
        state = self._state
        for frame in unanswered:
            state = self._advance_state(state, frame)
        if (state := self._changes.get(seq, state)) is None:
            return {}
        is_replaced_next = state.frames_left and state.totals is None
        return {
            "reference": None if is_replaced_next else state.reference,
            "reference_frames": state.frames_left or None,
            "reference_totals": None if state.totals is None else list(state.totals),
        }

    def _advance_state(
        self, state: ReferenceState | None, frame: SentFrame
    ) -> ReferenceState | None:
        seq, voltages = frame
        state = self._changes.get(seq, state)
        if state is None or not state.frames_left or voltages is None:
            return state
        updated, _ = ReferenceAverager().update(state, StreamFrame(seq, voltages))
        return replace(updated, reference=state.reference) if updated.reference is None else updated
