"""The interface of a stream processor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeVar

from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result

if TYPE_CHECKING:
    from eitflow.pipeline.session import ImagingSession

StateT = TypeVar("StateT")

Attachments = dict[str, Any]
"""What processors attached to one frame, by processor name, as data that msgpack can encode."""


class StreamFrame(NamedTuple):
    seq: int
    voltages: Array
    """(reading,)"""
    time: float | None = None
    """In seconds."""
    is_last: bool = False
    """Whether it ends a recording. A stream has no last frame."""
    attachments: Mapping[str, Any] = {}
    """Those of the preceding processors of a chain."""


class StreamProcessor(Protocol[StateT]):
    """A computation over consecutive frames, split so that frames can be imaged in parallel.

    `update` runs in a gateway, so it may import NumPy but not numba.
    """

    name: ClassVar[str]
    """The key of its attachment, which is stored with a queued frame."""

    def update(self, state: StateT, frame: StreamFrame) -> tuple[StateT, Any]:
        """Return the next state, and an attachment for `frame` or None. Runs in frame order."""

    @staticmethod
    def apply(session: "ImagingSession", result: Result, attachment: Any) -> None:
        """Add what `attachment` implies to the frame's `result`. Runs in any order."""


class ChainedProcessor(StreamProcessor[StateT], Protocol[StateT]):
    """A processor that sees every frame, and whose state is stored with each accepted frame."""

    def create_state(self) -> StateT:
        """Return the state before the first frame."""

    def to_stored(self, state: StateT) -> dict[str, Any]:
        """Convert `state` to data that msgpack can encode, under keys no other processor uses."""

    def from_stored(self, stored: dict[str, Any]) -> StateT:
        """Invert `to_stored`. `stored` has other processors' keys too, and may lack these."""
