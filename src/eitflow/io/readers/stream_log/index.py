"""Finding the accepted frames of a stream log, in seq order, without keeping their readings."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from eitflow.schemas.stream_log import BatchEntry, LogEntry, OutcomeEntry, SetupEntry

_ENTRY_ADAPTER: TypeAdapter[LogEntry] = TypeAdapter(LogEntry)


class FrameLocation(NamedTuple):
    offset: int | None
    """Of the batch's line, in bytes. None if that line is damaged."""
    position: int
    """The frame's index in the batch."""
    time: float | None
    setup_id: int | None
    is_reference: bool


class LogIndex(NamedTuple):
    setups: dict[int, SetupEntry]
    frames: list[FrameLocation]


class _Candidate(NamedTuple):
    """A frame that was accepted, or that may have been because its outcome is missing."""

    seq: int | None
    is_accepted: bool
    version: int
    location: FrameLocation


_DAMAGED_LOCATION = FrameLocation(None, 0, None, None, False)


def build_index(path: Path) -> LogIndex:
    setups: dict[int, SetupEntry] = {}
    batches: dict[str, list[_Candidate]] = {}
    for offset, entry in _iter_entries(path):
        if isinstance(entry, SetupEntry):
            setups[entry.setup_id] = entry
        elif isinstance(entry, BatchEntry):
            batches[entry.batch_id] = _list_candidates(offset, entry)
        else:
            batches[entry.batch_id] = _apply_outcome(batches.get(entry.batch_id, []), entry)
    return LogIndex(setups, _select_frames([item for batch in batches.values() for item in batch]))


def _iter_entries(path: Path) -> Iterator[tuple[int, LogEntry]]:
    offset = 0
    with path.open("rb") as file:
        for line in file:
            with suppress(ValidationError):  # A crash or a full disk leaves a partial line.
                yield offset, _ENTRY_ADAPTER.validate_json(line)
            offset += len(line)


def _list_candidates(offset: int, batch: BatchEntry) -> list[_Candidate]:
    candidates = []
    for position, frame in enumerate(batch.frames):
        location = FrameLocation(offset, position, frame.time, batch.setup_id, batch.is_reference)
        is_duplicate = frame.seq is not None and frame.seq < batch.next_seq
        version = -1 if is_duplicate else batch.version
        candidates.append(_Candidate(frame.seq, False, version, location))
    return candidates


def _apply_outcome(batch: list[_Candidate], outcome: OutcomeEntry) -> list[_Candidate]:
    is_intact = len(batch) == len(outcome.seqs)
    return [
        _Candidate(seq, True, 0, batch[position].location if is_intact else _DAMAGED_LOCATION)
        for position, seq in enumerate(outcome.seqs)
        if seq is not None
    ]


def _select_frames(candidates: list[_Candidate]) -> list[FrameLocation]:
    """Keep one frame per seq: the accepted one, or else the one sent to the newest stream version.

    A seq that is accepted twice, as after a rollback of the broker, starts a new epoch.
    """
    selected: dict[tuple[int, int, int], _Candidate] = {}
    epoch, last_seq = 0, -1
    for index, candidate in enumerate(candidates):
        if candidate.seq is None:
            selected[epoch, last_seq, index + 1] = candidate
            continue
        last_seq = candidate.seq
        other = selected.get((epoch, last_seq, 0))
        if other and other.is_accepted and candidate.is_accepted:
            epoch, other = epoch + 1, None
        if other is None or _get_priority(candidate) >= _get_priority(other):
            selected[epoch, last_seq, 0] = candidate
    return [selected[key].location for key in sorted(selected)]


def _get_priority(candidate: _Candidate) -> tuple[bool, int]:
    return candidate.is_accepted, candidate.version
