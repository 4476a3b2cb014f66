"""A chest's apneas, heart rate, and each breath's delay and pendelluft, as frames arrive."""

from typing import TYPE_CHECKING, Any, ClassVar

from eitflow.analysis.lungs.live.monitor import ChestMonitor, MonitorReport, MonitorState
from eitflow.pipeline.processors.breaths import BreathProcessor, get_chest_model
from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.rigs import Rig
from eitflow.runtime.timer import StageTimer
from eitflow.schemas.results import Apnea, Breath, Interval, Result

if TYPE_CHECKING:
    from eitflow.pipeline.session import ImagingSession


class MonitorProcessor:
    """The stream processor of the live figures. It must follow a `BreathProcessor`."""

    name: ClassVar[str] = "monitor"

    def __init__(self, rig: Rig) -> None:
        self._monitor = ChestMonitor(rig)

    def create_state(self) -> MonitorState | None:
        return None

    def to_stored(self, state: MonitorState | None) -> dict[str, Any]:
        return {self.name: state}

    def from_stored(self, stored: dict[str, Any]) -> MonitorState | None:
        return MonitorState.from_stored(stored[self.name]) if stored.get(self.name) else None

    def update(
        self, state: MonitorState | None, frame: StreamFrame
    ) -> tuple[MonitorState | None, MonitorReport | None]:
        inspiration = frame.attachments.get(BreathProcessor.name)
        return self._monitor.update(state, frame.seq, frame.voltages, frame.time, inspiration)

    @staticmethod
    def apply(session: "ImagingSession", result: Result, attachment: MonitorReport) -> None:
        """Set `result.apnea` and `result.heart_rate`, and complete `result.breath`."""
        if "apnea" in attachment:
            result.apnea = Apnea(**attachment["apnea"])
        if "history" in attachment:
            timer = StageTimer()
            result.heart_rate = analyze_history(session, attachment, result.breath)
            timer.record_stage("monitor")
            result.timing_ms |= timer.milliseconds


def analyze_history(
    session: "ImagingSession", report: MonitorReport, breath: Breath | None
) -> Interval | None:
    """Return the heart rate in `report`, and set the delay and pendelluft of its `breath`."""
    # This imports SciPy and numba, which a gateway must not load.
    from eitflow.analysis.lungs.live.figures import add_asynchrony, separate_heartbeat

    waveforms = separate_heartbeat(report)
    if breath:
        add_asynchrony(breath, get_chest_model(session), waveforms, report["inspiration"]["frames"])
    return waveforms.heart_rate
