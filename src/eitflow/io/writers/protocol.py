"""The interface that each output format implements."""

from dataclasses import dataclass
from typing import Protocol

from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow.schemas.results import Result


@dataclass(frozen=True)
class WriterContext:
    title: str
    recording: Recording
    first_result: Result
    """Has the same fields and shapes as every later result."""
    statistics: RecordingStatistics
    """Updated by the caller with each frame, so it is complete when the writer is closed."""


class Writer(Protocol):
    def write_frame(self, outcome: FrameOutcome) -> None:
        """Write the `outcome` of the next frame, which may have no result."""

    def close(self) -> None:
        """Finish the file with the frames written so far."""
