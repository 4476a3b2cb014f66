"""Averaging consecutive frames into a reference."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning, Result

if TYPE_CHECKING:
    from eitflow.pipeline.session import ImagingSession

COLLECTING_WARNING = {
    "code": "collecting_reference",
    "message": "This frame is averaged into the reference, so its image shows little. "
    "Keep the body still until this warning ends.",
}


@dataclass(frozen=True)
class ReferenceState:
    frames_left: int
    """The number of frames that remain to be averaged."""
    totals: Array | None = None
    """(2, reading): each reading's sum and count over the frames averaged so far."""
    reference: Array | None = None
    """(reading,): the new reference, if the latest frame changed it."""


class ReferenceAverager:
    """The stream processor that averages the next `frames_left` frames."""

    name: ClassVar[str] = "warnings"

    def update(
        self, state: ReferenceState, frame: StreamFrame
    ) -> tuple[ReferenceState, list[dict[str, str]] | None]:
        if not state.frames_left:
            return ReferenceState(0), None
        totals, frames_left = accumulate_frame(state.totals, frame.voltages), state.frames_left - 1
        # A new reference costs each worker a new session, so intermediate frames reuse the first.
        reference = compute_average(totals) if state.totals is None or not frames_left else None
        next_state = ReferenceState(frames_left, totals if frames_left else None, reference)
        return next_state, [COLLECTING_WARNING]

    @staticmethod
    def apply(session: "ImagingSession", result: Result, attachment: list[dict[str, str]]) -> None:
        result.warnings[:0] = map(FrameWarning.model_validate, attachment)


def accumulate_frame(totals: Array | None, voltages: Array) -> Array:
    """Add `voltages`, (reading,), to `totals`, the (2, reading) sums and counts, skipping NaN."""
    increment: Array = np.stack([np.nan_to_num(voltages), ~np.isnan(voltages)])
    return increment if totals is None else totals + increment


def compute_average(totals: Array) -> Array:
    """Return the mean frame of `totals`, with NaN for a reading that no frame had."""
    sums, counts = totals
    average: Array = sums / np.where(counts > 0, counts, np.nan)
    return average
