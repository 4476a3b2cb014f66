"""Causal detection of inspirations from the raw readings.

The detector tracks the trough since the last rise and the peak since that trough. Once the readings
have fallen from the peak, the two frames delimit a rise, which is an inspiration if its size, speed
and spatial pattern allow. Rises and falls are log ratios of the readings, so they do not depend on
the reference.
"""

from math import hypot, nan
from statistics import median_low
from typing import Any

import numpy as np

from eitflow.analysis.lungs.detector_state import BreathDetectorState, TimedFrame
from eitflow.analysis.lungs.glitches import is_glitch, measure_spike
from eitflow.analysis.lungs.log_ratio import LogRatioEstimator
from eitflow.analysis.lungs.rise_pattern import MAX_HEARTBEAT_SIZE, MIN_BREATH_SIZE, RisePattern
from eitflow.analysis.lungs.timing import HalfRisePoint, estimate_period, find_half_rise_point
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

_MIN_RISE, _MIN_FALL = 0.004, 0.003
_RISE_FRACTION, _FALL_FRACTION = 0.3, 0.2
"""The minimum rise of a breath and the fall that ends it, relative to a typical breath's rise."""
_FINAL_RISE_FRACTION = 0.9
"""Of a typical breath's rise: at which an inspiration is complete even if no fall confirms it."""
_RISE_TO_NOISE, _FALL_TO_NOISE = 7, 4
"""Minimum thresholds, in noise sds. The extremes of pure noise are several sds apart."""

_MAX_CARDIAC_PERIOD_SECONDS = 1.5
_MIN_BREATH_PERIOD_SECONDS = 0.5
_MAX_CARDIAC_SUPERFICIAL_RATIO = 0.35
"""Unlike a fast and shallow breath, a heartbeat hardly moves the chest wall."""
_ASSUMED_FRAME_RATE = 13
"""For frames without times; the lowest rate of common devices that resolves a heartbeat."""
_BREATH_TO_HEARTBEAT = 1.5
_HEARTBEAT_HISTORY_LENGTH = 3
_HEARTBEAT_SD = 0.002

_MIN_PAUSE_SECONDS = 2.0
_RISE_HISTORY_LENGTH = 5
_MAX_TRACE_LENGTH = 96

Inspiration = dict[str, Any]
"""Plain data, because it is queued with a frame: "frames", the voltages at the trough and the peak,
and the `Breath` fields `start`, `peak` and, if known, `period_frames` and `rate`."""


class BreathDetector:
    """Finds the inspirations in `rig`'s frames. The caller holds the state."""

    def __init__(self, rig: Rig) -> None:
        self._estimator = LogRatioEstimator(rig)
        self._reading_count = rig.reading_count

    def update(
        self, state: BreathDetectorState, seq: int, voltages: Array, time: float | None
    ) -> tuple[BreathDetectorState, Inspiration | None]:
        """Return the state after frame `seq`, and the inspiration whose end it confirms, if any.

        `voltages` is (reading,), and `time` is in seconds. An unusable frame is ignored.
        """
        if len(voltages) != self._reading_count:
            return state, None
        frame, previous = TimedFrame(seq, nan if time is None else time, voltages), state.pending
        step = self._estimator.compare_frames(previous.voltages, voltages) if previous else None
        if not step and self._estimator.extract_magnitudes(voltages) is None:
            return state, None
        interval = abs(frame.time - previous.time) if previous else 0
        max_interval = max(_MIN_PAUSE_SECONDS, 5 * state.frame_interval)
        if not previous or not step or interval > max_interval:
            return BreathDetectorState(state.recent_rises, frame, frame_interval=interval), None

        spike = measure_spike(state, step.mean)
        is_skipped = bool(spike) and is_glitch(state, previous.seq, spike)
        noise_sd = 0.8 * state.noise_sd + 0.2 * min(step.standard_error, 3 * state.noise_sd)
        state = state._replace(
            pending=frame,
            steps=(state.steps[1], step.mean),
            frame_interval=interval,
            noise_sd=noise_sd or step.standard_error,
            previous_spike=(previous.seq, spike) if spike else state.previous_spike,
        )
        return (state, None) if is_skipped else self._track_extrema(state, previous)

    def find_final_inspiration(self, state: BreathDetectorState) -> Inspiration | None:
        """Return the rise at the end of a recording, if it is as large as the recent breaths."""
        if not state.pending or not state.trough:
            return None
        state, inspiration = self._track_extrema(state, last := state.pending)
        if (
            inspiration
            or not state.peak_rise >= _FINAL_RISE_FRACTION * _get_typical_rise(state) > 0
        ):
            return inspiration
        # There is no fall to retrace the rise, nor to time it: assume that it mirrors the rise.
        assert state.trough is not None
        seq, time, voltages = state.trough
        mirrored = TimedFrame(2 * last.seq - seq, 2 * last.time - time, voltages)
        return self._complete_rise(state, mirrored)[1]

    def _track_extrema(
        self, state: BreathDetectorState, frame: TimedFrame
    ) -> tuple[BreathDetectorState, Inspiration | None]:
        trough = state.trough
        ratio = trough and self._estimator.compare_frames(trough.voltages, frame.voltages)
        rise = ratio.mean if ratio else 0
        has_risen = state.peak_rise > max(_MIN_RISE, _RISE_TO_NOISE * state.noise_sd)
        if has_risen and state.peak_rise - rise > _compute_fall_threshold(state):
            state, inspiration = self._complete_rise(state, frame)
            state = state._replace(previous_fall=(frame.seq, frame.time))
            return _reset_trough(state, frame), inspiration
        if rise <= 0:
            return _reset_trough(state, frame), None
        if rise > state.peak_rise or not has_risen:
            stride = 2 if len(state.trace) >= _MAX_TRACE_LENGTH else 1
            state = state._replace(trace=(*state.trace[::stride], (frame.seq, frame.time, rise)))
        if rise > state.peak_rise:
            state = state._replace(peak=frame, peak_rise=rise)
        return state, None

    def _complete_rise(
        self, state: BreathDetectorState, end: TimedFrame
    ) -> tuple[BreathDetectorState, Inspiration | None]:
        """Record the rise from trough to peak, if it is a complete inspiration."""
        trough, peak, previous = state.trough, state.peak, state.previous_half_rise
        assert trough is not None
        assert peak is not None
        magnitudes = self._estimator.extract_magnitudes(*(f.voltages for f in (trough, peak, end)))
        if magnitudes is None:
            return state, None
        pattern = RisePattern.from_magnitudes(magnitudes, state.noise_sd)
        trace = np.array(state.trace)
        half_rise = find_half_rise_point(trace, hypot(state.noise_sd, _HEARTBEAT_SD))
        if not pattern.is_physiological or _is_truncated(state, half_rise):
            return state, None
        if _is_heartbeat(state, pattern, _estimate_cycle_seconds(state, half_rise, end)):
            sizes = (*state.heartbeat_sizes, pattern.size)[-_HEARTBEAT_HISTORY_LENGTH:]
            return state._replace(heartbeat_sizes=sizes), None
        if not _is_large_enough(state, pattern):
            return state, None
        inspiration = {
            "frames": [trough.voltages, peak.voltages],
            "start": trough.seq,
            "peak": peak.seq,
            **(estimate_period(previous, half_rise) if previous else {}),
        }
        return state._replace(
            recent_rises=(*state.recent_rises, state.peak_rise)[-_RISE_HISTORY_LENGTH:],
            previous_half_rise=half_rise,
            heartbeat_sizes=state.heartbeat_sizes[1:],
        ), inspiration


def _get_typical_rise(state: BreathDetectorState) -> float:
    return median_low(state.recent_rises) if len(state.recent_rises) > 1 else 0


def _compute_fall_threshold(state: BreathDetectorState) -> float:
    """Return the fall that ends the current rise.

    A rise that may be a heartbeat must fall halfway, so that it does not split an inspiration.
    """
    rise = state.peak_rise
    if rise < MAX_HEARTBEAT_SIZE:
        fall = rise / 2
    else:
        fall = _FALL_FRACTION * min(rise, _get_typical_rise(state) or rise)
    return max(min(fall, MAX_HEARTBEAT_SIZE), _MIN_FALL, _FALL_TO_NOISE * state.noise_sd)


def _estimate_cycle_seconds(
    state: BreathDetectorState, half_rise: HalfRisePoint, end: TimedFrame
) -> float:
    """Return the time since the previous fall, but at most 3 widths of the pulse before `end`.

    The limit keeps a pause from making the first heartbeat after it look slow.
    """

    def measure_seconds(since: tuple[float, ...]) -> float:
        frames, seconds = np.subtract(end[:2], since)
        return float(seconds if seconds > 0 else frames / _ASSUMED_FRAME_RATE)

    width = measure_seconds(half_rise[:2])
    return (
        min(measure_seconds(state.previous_fall), 3 * width) if state.previous_fall else 2 * width
    )


def _is_truncated(state: BreathDetectorState, half_rise: HalfRisePoint) -> bool:
    """Whether the rise is steep from the very first frame, and so began before it."""
    (first_seq, _, _), (seq, _, rise) = state.trace[:2]
    return state.trough_is_first_frame and rise / (seq - first_seq) > 0.75 * half_rise.slope


def _is_heartbeat(state: BreathDetectorState, pattern: RisePattern, period_seconds: float) -> bool:
    """Whether the rise is small and fast, and is not one of a series of such breaths."""
    resembles_breath = (
        pattern.superficial_ratio > _MAX_CARDIAC_SUPERFICIAL_RATIO
        and _BREATH_TO_HEARTBEAT * state.peak_rise > _get_typical_rise(state)
    )
    min_period = _MIN_BREATH_PERIOD_SECONDS if resembles_breath else _MAX_CARDIAC_PERIOD_SECONDS
    return pattern.size < MAX_HEARTBEAT_SIZE and period_seconds < min_period


def _is_large_enough(state: BreathDetectorState, pattern: RisePattern) -> bool:
    """Whether the rise stands out from the recent heartbeats, and is not dwarfed by the breaths."""
    heartbeat_size = median_low(state.heartbeat_sizes) if len(state.heartbeat_sizes) > 1 else 0
    min_size = max(MIN_BREATH_SIZE, _BREATH_TO_HEARTBEAT * heartbeat_size)
    min_rise = min(_RISE_FRACTION * _get_typical_rise(state), MAX_HEARTBEAT_SIZE)
    return pattern.size > min_size and state.peak_rise > min_rise


def _reset_trough(state: BreathDetectorState, frame: TimedFrame) -> BreathDetectorState:
    return state._replace(
        trough=frame,
        peak=None,
        trace=((frame.seq, frame.time, 0),),
        peak_rise=0,
        trough_is_first_frame=state.trough is None,
    )
