"""Breaths in a sequence of frames: detected in frame order, and imaged by any worker."""

from typing import TYPE_CHECKING, Any, ClassVar, cast

from eitflow.analysis.lungs.breath_detection import (
    BreathDetector,
    Inspiration,
)
from eitflow.analysis.lungs.detector_state import BreathDetectorState
from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.rigs import Rig
from eitflow.runtime.errors import InputError
from eitflow.runtime.timer import StageTimer
from eitflow.schemas.results import Breath, FrameWarning, Result

if TYPE_CHECKING:
    from eitflow.eit.body.model import BodyModel
    from eitflow.pipeline.session import ImagingSession


class BreathProcessor:
    """The stream processor that attaches an inspiration to the frame that confirms its end."""

    name: ClassVar[str] = "inspiration"

    def __init__(self, rig: Rig) -> None:
        self._detector = BreathDetector(rig)

    def create_state(self) -> BreathDetectorState:
        return BreathDetectorState()

    def to_stored(self, state: BreathDetectorState) -> dict[str, Any]:
        return state.to_stored()

    def from_stored(self, stored: dict[str, Any]) -> BreathDetectorState:
        return BreathDetectorState.from_stored(stored)

    def update(
        self, state: BreathDetectorState, frame: StreamFrame
    ) -> tuple[BreathDetectorState, Inspiration | None]:
        state, inspiration = self._detector.update(state, frame.seq, frame.voltages, frame.time)
        if frame.is_last and not inspiration:
            inspiration = self._detector.find_final_inspiration(state)
        return state, inspiration

    @staticmethod
    def apply(session: "ImagingSession", result: Result, attachment: Inspiration) -> None:
        """Set `result.breath`, or add a warning if the breath cannot be imaged."""
        timer = StageTimer()
        try:
            result.breath = image_breath(session, attachment)
        except InputError as error:
            message = (
                f"The breath that ends at frame {attachment['peak']} could not be imaged against "
                f"its start, frame {attachment['start']}: {error}."
            )
            result.warnings.append(FrameWarning(code="breath_not_imaged", message=message))
        timer.record_stage("breath")
        result.timing_ms |= timer.milliseconds


class BreathProbe(BreathProcessor):
    """Finds breaths that no worker images. They show that a chest was given to a tank model."""

    name: ClassVar[str] = "unexpected_inspiration"


def get_chest_model(session: "ImagingSession") -> "BodyModel":
    """Return the adapter of a thorax model's `session`."""
    return cast("BodyModel", session.adapter)


def image_breath(session: "ImagingSession", inspiration: Inspiration) -> Breath:
    """Return the tidal image and the indices of `inspiration`, from a thorax model's `session`."""
    # This imports numba, which a gateway must not load.
    from eitflow.analysis.lungs.breaths import measure_breath

    return measure_breath(get_chest_model(session), inspiration)
