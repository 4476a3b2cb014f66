"""The events of a stream: a frame's result, or the reason why it has none."""

from dataclasses import dataclass
from typing import Any

from eitflow.schemas.results import Result


@dataclass(frozen=True)
class FrameError:
    """A frame that was rejected or could not be imaged."""

    seq: int
    code: str
    detail: str
    time: float | None = None

    def __str__(self) -> str:
        return f"frame {self.seq} was not imaged: {self.detail}"


@dataclass(frozen=True)
class Gap:
    """Frames `first` to `last`, inclusive, whose results the service no longer retains."""

    first: int
    last: int
    is_rollback: bool = False
    """Whether Redis has lost the frames. The following events then start at `first` again."""

    def __str__(self) -> str:
        if self.is_rollback:
            return f"the service lost frames {self.first} to {self.last}, and reuses their numbers"
        return f"the results of frames {self.first} to {self.last} expired before they were read"


Event = Result | FrameError | Gap


def get_seq_range(message: dict[str, Any]) -> range:
    """Return the sequence numbers that a `message` of the results socket covers."""
    if message["type"] == "gap":
        return range(message["first"], message["last"] + 1)
    return range(message["seq"], message["seq"] + 1)


def parse_event(message: dict[str, Any], seq: int) -> Event:
    """Convert a `message` of the results socket to an event, renumbered to start at `seq`."""
    if message["type"] == "gap":
        return Gap(seq, seq + len(get_seq_range(message)) - 1, message.get("rollback", False))
    if message["type"] == "error":
        return FrameError(seq, message["code"], message["detail"], message.get("time"))
    return Result.model_validate({**message, "seq": seq})
