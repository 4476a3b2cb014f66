"""The response to an upload."""

from typing import Any, Literal

from eitflow.schemas.requests import Readings
from eitflow.schemas.results import Interval
from eitflow_service.gateway.schemas import ResponseModel

REJECTED_EXIT_STATUS = 3
"""The reader's exit status when stdout holds an error message instead of the content."""


class RecordedFrame(ResponseModel):
    voltages: Readings
    time: float | None
    fault: str | None
    """Why the frame cannot be read. It then has no voltages."""
    reference_index: int | None = None
    """In a file of `serve --record`: this frame's reference, as an index into `references`."""
    event: str | None = None
    """The text of an event that the operator or the device marked at this frame."""


class OwnReference(ResponseModel):
    reference: Readings
    description: str


class RecordedInspiration(ResponseModel):
    """The timing of a breath, as in `Breath`. `start` and `peak` are indices into the frames."""

    start: int
    peak: int
    period_frames: Interval | None = None


class RecordingContent(ResponseModel):
    """A parsed recording. `rig` and `reference` can be copied into a request unchanged."""

    frames: list[RecordedFrame]
    files: list[str]
    """The names of the files that hold the frames, in order."""
    inspirations: list[RecordedInspiration]
    """What the breath detector finds in the frames, whatever the body."""
    rate: float | None
    rig: str | dict[str, Any] | None
    rig_name: str | None
    electrodes: int | None
    reference: Readings | None
    references: list[Readings]
    model: str | None
    """The model of the stream that `serve --record` recorded."""
    own_references: dict[Literal["start", "rest"], OwnReference]
    """Candidates if `reference` is null: the initial frames, and the first end-expiration."""
