"""The entries of a stream log: the file that `eitflow serve --record` writes, one JSON per line.

It is a write-ahead log. A gateway appends a batch of frames, submits the batch to the broker, and
then appends the outcome. A crash can therefore lose an outcome, but not an accepted frame.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

SUFFIX = ".eitlog"


@dataclass(frozen=True)
class SetupEntry:
    """Precedes the first batch that uses it."""

    setup_id: int
    model: str
    options: dict[str, Any]
    """The stream's imaging options, including `rig` and `reference`."""
    type: Literal["setup"] = "setup"


@dataclass(frozen=True)
class LoggedFrame:
    seq: int | None
    """As the producer sent it."""
    time: float | None
    voltages: Any
    """(reading,), with null for a missing reading."""


@dataclass(frozen=True)
class BatchEntry:
    batch_id: str
    setup_id: int
    version: int
    """With `next_seq`, the state of the stream that the gateway last read."""
    next_seq: int
    is_reference: bool
    """Whether the frames are averaged into the reference."""
    frames: list[LoggedFrame]
    type: Literal["batch"] = "batch"


@dataclass(frozen=True)
class OutcomeEntry:
    batch_id: str
    seqs: list[int | None]
    """The seq under which each frame of the batch was accepted, or null if it was not."""
    type: Literal["outcome"] = "outcome"


LogEntry = Annotated[SetupEntry | BatchEntry | OutcomeEntry, Field(discriminator="type")]
