"""The part of the live figures that any worker computes from a `MonitorReport`."""

from contextlib import suppress
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from eitflow.analysis.lungs import asynchrony
from eitflow.analysis.lungs.heartbeat import find_heartbeat
from eitflow.analysis.lungs.image_series import interpolate_frames
from eitflow.analysis.lungs.interval_scales import scale_figures
from eitflow.analysis.lungs.live.history import ReadingHistory
from eitflow.analysis.lungs.live.monitor import MonitorReport
from eitflow.analysis.lungs.live.smooth_basis import SmoothBasis
from eitflow.analysis.lungs.log_ratio import LogRatioEstimator
from eitflow.analysis.lungs.rhythms import estimate_heart_rate
from eitflow.eit.body.model import BodyModel
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Breath, Interval

_MAX_ROW_SECONDS = 0.5
_RESIDUAL_PATTERN_COUNT = 2
_PERTURBATION = 0.25
"""Of the breath: the finite difference by which a residual pattern is imaged."""


class RecentWaveforms(NamedTuple):
    seqs: Array
    """(row,): fractional, where a row is the mean of several frames."""
    measured: Array
    """(row, component): in the rig's `SmoothBasis`."""
    breathing: Array
    """`measured` without the heartbeat."""
    heart_rate: Interval | None


def separate_heartbeat(report: MonitorReport) -> RecentWaveforms:
    """Decode the history in `report`, and fit its heartbeat if it is evenly timed."""
    rows = ReadingHistory(*report["history"]).decode_rows()
    seqs, intervals, measured = report["seq"] + rows[:, 0], np.diff(rows[:, 1]), rows[:, 2:]
    if intervals.sum() > 0 and intervals.max() < _MAX_ROW_SECONDS:
        row_rate = 1 / intervals.mean()
        if heartbeat := find_heartbeat(measured, row_rate, report["breathing_hz"]):
            heart_rate = estimate_heart_rate([(heartbeat, row_rate)])
            return RecentWaveforms(seqs, measured, measured - heartbeat.waveform, heart_rate)
    return RecentWaveforms(seqs, measured, measured, None)


def add_asynchrony(
    breath: Breath, model: BodyModel, waveforms: RecentWaveforms, frames: list[Array]
) -> None:
    """Set the delay and pendelluft of `breath`, whose trough and peak are `frames`, if resolved.

    The history includes every reading, so a bad electrode leaves both unset.
    """
    seqs = waveforms.seqs
    if not len(seqs) or breath.start < seqs[0] or any(w.electrodes for w in breath.warnings):
        return
    start, peak = (int(np.abs(seqs - seq).argmin()) for seq in (breath.start, breath.peak))
    if peak - start < asynchrony.MIN_INSPIRATION_FRAMES:
        return
    tidal = waveforms.measured[peak] - waveforms.measured[start]
    times = asynchrony.compute_phase_times(waveforms.breathing @ tidal, start, peak)
    waveform = interpolate_frames(waveforms.breathing, times) - waveforms.breathing[start]
    with suppress(InputError):
        figures = _get_imager(model).sample_asynchrony(frames, tidal, waveform)
        for name, samples in scale_figures(figures, "live", model.rig.electrode_count).items():
            setattr(breath, name, Interval.from_samples(samples))


class _WaveformImager:
    """A chest model with few samples, for the readings of a `LogRatioEstimator`."""

    def __init__(self, model: BodyModel) -> None:
        self._estimator = estimator = LogRatioEstimator(model.rig)
        self._patterns = SmoothBasis(estimator.rig).patterns
        assert model.setup.reference is not None
        self._reference = estimator.extract_readings(model.setup.reference)
        options = {
            "rig": estimator.rig,
            "reference": self._reference,
            "samples": asynchrony.BREATH_SAMPLE_COUNT,
        }
        self._model = BodyModel(model.assets, parse_model(Setup, dict(model.setup) | options))

    def sample_asynchrony(self, frames: list[Array], tidal: Array, waveform: Array) -> Arrays:
        """Image `waveform`, (phase, component), as the breath `tidal` plus residual patterns."""
        trough, peak = self._estimator.extract_readings(np.array(frames))
        filling, amplitude = waveform @ tidal / (tidal @ tidal), np.linalg.norm(tidal)
        residuals = waveform - np.outer(filling, tidal)
        axes = np.linalg.svd(residuals, full_matrices=False)[2][:_RESIDUAL_PATTERN_COUNT]
        # A new reference would be slow, so the breath is added to the old one. Perturbing the
        # measured breath keeps its noise, without which the flow would overfit the patterns.
        model, step = self._model, _PERTURBATION * amplitude
        inflated = self._reference + peak - trough
        breath, *perturbed = (
            model.sample_parameters(model.extract_features(frame))
            for frame in (inflated, *inflated * np.exp(step * axes @ self._patterns))
        )
        images = np.stack([breath, *(image - breath for image in perturbed)], axis=1)
        weights = np.column_stack([filling, residuals @ axes.T / step]).astype(np.float32)
        return asynchrony.compute_asynchrony(model, weights @ images)


@cached(WeakKeyDictionary(), key=lambda model: model, lock=Lock())
def _get_imager(model: BodyModel) -> _WaveformImager:
    return _WaveformImager(model)
