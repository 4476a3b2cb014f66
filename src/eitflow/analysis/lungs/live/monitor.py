"""The part of the live figures that runs in frame order, with NumPy only."""

from math import inf, isnan, nan
from typing import Any, NamedTuple, Self

import numpy as np

from eitflow.analysis.lungs.breath_detection import Inspiration
from eitflow.analysis.lungs.live.breath_phase import BreathPhase
from eitflow.analysis.lungs.live.history import ReadingHistory
from eitflow.analysis.lungs.live.smooth_basis import SmoothBasis
from eitflow.analysis.lungs.log_ratio import (
    MIN_READING_COUNT,
    LogRatioEstimator,
    summarize_log_ratios,
)
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

_MAX_INTERVAL_SECONDS = 2
"""A longer gap restarts the monitor: missing frames are no evidence of an apnea."""
_MAX_SKIPPED_FRAMES = 1000
_REPORT_SECONDS = 5
_MAX_RATE_GROWTH = 1.5

MonitorReport = dict[str, Any]
"""Plain data, because it is queued with a frame. It may have "apnea", the fields of an `Apnea`; and
"history", a `ReadingHistory` up to frame "seq", with "breathing_hz" and the "inspiration"."""


class MonitorState(NamedTuple):
    """Serialized by position."""

    history: ReadingHistory
    phase: BreathPhase
    seq: int
    time: float
    """In seconds, or NaN if unknown."""
    log_readings: Array
    """Of frame `seq`."""
    unreported_seconds: float = 0
    breathing_hz: float | None = None

    @classmethod
    def from_stored(cls, stored: list[Any]) -> Self:
        history, phase, *others = stored
        return cls(ReadingHistory(*history), BreathPhase(*phase), *others)


class ChestMonitor:
    """Tracks apneas and the recent waveforms in `rig`'s frames. The caller holds the state."""

    def __init__(self, rig: Rig) -> None:
        self._estimator = LogRatioEstimator(rig)
        self._projection = SmoothBasis(self._estimator.rig).projection
        self._reading_count = rig.reading_count

    def update(
        self,
        state: MonitorState | None,
        seq: int,
        voltages: Array,
        time: float | None,
        inspiration: Inspiration | None,
    ) -> tuple[MonitorState | None, MonitorReport | None]:
        """Return the state after frame `seq`, which confirms `inspiration`, and its report."""
        if len(voltages) != self._reading_count:
            return state, None
        logs, time = self._estimator.extract_logs(voltages), nan if time is None else time
        ratios = logs - (state.log_readings if state else np.nan)
        valid_ratios = ratios[is_valid := np.isfinite(ratios)]
        is_comparable = len(valid_ratios) >= MIN_READING_COUNT
        if not is_comparable and np.isfinite(logs).sum() < MIN_READING_COUNT:
            return state, None
        if not state or not is_comparable or _follows_gap(state, seq, time):
            history = ReadingHistory.create_empty(self._projection.shape[1])
            return MonitorState(history, BreathPhase(seq), seq, time, logs), None

        seconds = 0 if isnan(time - state.time) else time - state.time
        coefficients = np.where(is_valid, ratios, 0) @ self._projection
        state = MonitorState(
            state.history.append_frame(np.concatenate([(seq - state.seq, seconds), coefficients])),
            state.phase.advance_frame(seq, seconds, summarize_log_ratios(valid_ratios).mean),
            seq,
            time,
            logs,
            state.unreported_seconds + seconds,
            state.breathing_hz,
        )
        if inspiration:
            state = self._record_breath(state, inspiration)
        return _build_report(state, inspiration)

    def _record_breath(self, state: MonitorState, inspiration: Inspiration) -> MonitorState:
        ratio = self._estimator.compare_frames(*inspiration["frames"])
        rise = ratio.mean if ratio else 0
        phase = state.phase.confirm_breath(inspiration["start"], inspiration["peak"], rise)
        if "rate" not in inspiration:
            return state._replace(phase=phase)
        # One short breath must not exclude a slow heart from the search.
        limit = _MAX_RATE_GROWTH * (state.breathing_hz or inf)
        return state._replace(
            phase=phase, breathing_hz=min(inspiration["rate"]["median"] / 60, limit)
        )


def _follows_gap(state: MonitorState, seq: int, time: float) -> bool:
    seconds = time - state.time
    return seconds < 0 or seconds > _MAX_INTERVAL_SECONDS or seq - state.seq > _MAX_SKIPPED_FRAMES


def _build_report(
    state: MonitorState, inspiration: Inspiration | None
) -> tuple[MonitorState, MonitorReport | None]:
    apnea = state.phase.describe_apnea(state.seq)
    report: MonitorReport = {"apnea": apnea} if apnea else {}
    if not inspiration and state.unreported_seconds < _REPORT_SECONDS:
        return state, report or None
    return state._replace(unreported_seconds=0), report | {
        "history": state.history,
        "seq": state.seq,
        "breathing_hz": None if apnea else state.breathing_hz,
        "inspiration": inspiration,
    }
