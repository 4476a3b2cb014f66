"""The breathing rate and the heart rate of whole recordings, and the heartbeat's removal."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from eitflow.analysis.lungs.heartbeat import BLOCK_SECONDS, Heartbeat, find_heartbeat
from eitflow.analysis.lungs.image_series import ImageSeries
from eitflow.analysis.lungs.ventilation import get_lung_weights
from eitflow.runtime.arrays import Array, Indices
from eitflow.schemas.lung_results import RecordingSpan
from eitflow.schemas.results import Interval, NumericInterval

_MAX_PERIOD_TO_MEDIAN = 3
"""A longer period contains a pause."""
_MIN_SPLIT_SECONDS = 20
_RATE_SEGMENT_SECONDS, _MIN_SEGMENT_COUNT = 4, 4


class CardiacFit(NamedTuple):
    coefficients: Array
    """(frame, component): without the heartbeat."""
    rate: Interval | None
    """Per minute."""
    systole: Array | None
    """(component,): the change from diastole to systole, when the lungs conduct best."""
    beat_frames: Array
    """(frame,): the length of a beat, or 0 where none was found."""


def estimate_breathing_rate(rates: Sequence[Interval]) -> Interval | None:
    """Return the mean rate per minute of breaths with individual `rates`, without pauses."""
    if len(rates) < 2:
        return rates[0] if rates else None
    periods = 1 / np.array([rate.median for rate in rates])
    period = _estimate_mean(periods[periods < _MAX_PERIOD_TO_MEDIAN * np.median(periods)])
    return Interval(median=1 / period.median, low=1 / period.high, high=1 / period.low)


def estimate_heart_rate(heartbeats: Sequence[tuple[Heartbeat, float]]) -> Interval:
    """Return the mean rate per minute of `heartbeats`, each with its frame rate."""
    rates = []
    for heartbeat, frame_rate in heartbeats:
        stride = round(_RATE_SEGMENT_SECONDS * frame_rate)
        phases = heartbeat.phase[stride // 4 : -stride // 4]  # without the filter's transients
        segments = np.array_split(np.diff(phases), max(len(phases) // stride, _MIN_SEGMENT_COUNT))
        rates += [60 * frame_rate * segment.mean() for segment in segments]
    return _estimate_mean(np.array(rates))


def remove_heartbeat(
    series: ImageSeries, spans: Sequence[RecordingSpan], peaks: Indices
) -> CardiacFit:
    """Subtract the heartbeat from `series`, whose breaths peak at the frames `peaks`."""
    coefficients = series.coefficients.copy()
    beat_frames = np.zeros(len(coefficients))
    lung_signal = series.components.mean(axis=1) @ (
        get_lung_weights(series.model.raster)[0] @ series.model.modes
    )
    heartbeats, systoles = [], []
    for block, frame_rate, heartbeat in _iter_heartbeats(series.coefficients, spans, peaks):
        coefficients[block] -= heartbeat.waveform
        heartbeats.append((heartbeat, frame_rate))
        beat_frames[block] = 1 / np.diff(heartbeat.phase).mean()
        perfusion = heartbeat.cycle @ lung_signal
        systoles.append(heartbeat.cycle[perfusion.argmax()] - heartbeat.cycle[perfusion.argmin()])
    if not heartbeats:
        return CardiacFit(coefficients, None, None, beat_frames)
    rate = estimate_heart_rate(heartbeats)
    return CardiacFit(coefficients, rate, np.mean(systoles, axis=0), beat_frames)


def _iter_heartbeats(
    coefficients: Array, spans: Sequence[RecordingSpan], peaks: Indices
) -> Iterator[tuple[slice, float, Heartbeat]]:
    """Yield (frames, frame rate, heartbeat) for each block that has a heartbeat."""
    for span in spans:
        if not (frame_rate := span.frame_rate):
            continue
        block_count = -(-(span.end - span.start) // max(round(BLOCK_SECONDS * frame_rate), 1))
        for start, end in pairwise(np.linspace(span.start, span.end, block_count + 1).astype(int)):
            yield from _fit_block(coefficients, slice(start, end), frame_rate, peaks)


def _fit_block(
    coefficients: Array, block: slice, frame_rate: float, peaks: Indices
) -> Iterator[tuple[slice, float, Heartbeat]]:
    """Fit `block`, or else its halves, in which a changing heart rate has a sharper peak."""
    start, end = block.start, block.stop
    periods = np.diff(peaks[(start <= peaks) & (peaks < end)])
    breathing_hz = frame_rate / float(np.median(periods)) if periods.size else None
    if heartbeat := find_heartbeat(coefficients[block], frame_rate, breathing_hz):
        yield block, frame_rate, heartbeat
    elif end - start > max(_MIN_SPLIT_SECONDS * frame_rate, 1):
        for bounds in pairwise((start, (start + end) // 2, end)):
            yield from _fit_block(coefficients, slice(*bounds), frame_rate, peaks)


def _estimate_mean(values: Array) -> Interval:
    """Return the mean of the positive `values`, with its 90% t interval on a logarithmic scale."""
    mean, count = float(values.mean()), len(values)
    factor = float(np.exp(stdtrit(count - 1, 0.95) * values.std(ddof=1) / count**0.5 / mean))
    return NumericInterval(median=mean, low=mean / factor, high=mean * factor)
