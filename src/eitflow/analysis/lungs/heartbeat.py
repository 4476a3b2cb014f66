"""The heart's rate and waveform, separated from breathing by its frequency and spatial pattern."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import signal

from eitflow.runtime.arrays import Array

BLOCK_SECONDS = 30
"""The heart's spatial pattern and approximate rate are constant over a block of this length."""

_RATE_RANGE_HZ = (40 / 60, 220 / 60)
_MIN_RATE_TO_BREATHING = 1.3
_MIN_SECONDS, _WINDOW_SECONDS = 8, 15
_BREATH_PATTERN_COUNT = 3
_BACKGROUND_HZ = 0.5
_MIN_PEAK_TO_BACKGROUND = 3
_MIN_UNEXPLAINED_FRACTION = 0.25
"""Of the power at a peak. A harmonic of breathing has little outside the breath patterns."""
_TRACKING_BAND = np.array([0.8, 1.25])
_TRANSIENT_BEATS = 2
_MAX_HARMONIC = 4
_PHASE_COUNT = 32


class Heartbeat(NamedTuple):
    waveform: Array
    """(frame, component): the heart's part of the coefficients."""
    cycle: Array
    """(phase, component): the mean beat."""
    phase: Array
    """(frame,): the cumulative number of beats."""


class _Spectra(NamedTuple):
    frequencies: Array
    total: Array
    unexplained: Array
    """The power outside the breath patterns."""
    window_count: int
    """Fewer windows give a noisier spectrum."""


def find_heartbeat(
    coefficients: Array, frame_rate: float, breathing_hz: float | None
) -> Heartbeat | None:
    """Fit the heartbeat in one block of `coefficients`, (frame, component); None if it has none."""
    min_hz = max(_RATE_RANGE_HZ[0], _MIN_RATE_TO_BREATHING * (breathing_hz or 0))
    max_hz = min(_RATE_RANGE_HZ[1], 0.49 * frame_rate / _TRACKING_BAND[1])
    if len(coefficients) < max(_MIN_SECONDS * frame_rate, 30) or min_hz >= max_hz:
        return None
    unexplained = _remove_breath_patterns(coefficients, frame_rate, min_hz)
    spectra = _compute_spectra(coefficients, unexplained, frame_rate)
    heart_hz = _find_spectral_peak(spectra, (min_hz, max_hz), breathing_hz)
    if heart_hz is None:
        return None
    in_band = _filter_band(unexplained, _TRACKING_BAND * heart_hz, "bandpass", frame_rate)
    source = in_band @ np.linalg.eigh(in_band.T @ in_band)[1][:, -1]
    phase = _track_phase(source, round(frame_rate / heart_hz))
    harmonic_count = int(np.clip(0.5 * frame_rate / heart_hz, 1, _MAX_HARMONIC))
    design = _build_harmonics(phase, harmonic_count)
    fast = _filter_band(coefficients, 0.6 * heart_hz, "highpass", frame_rate)
    amplitudes = np.linalg.lstsq(design, fast)[0]
    cycle = _build_harmonics(np.arange(_PHASE_COUNT) / _PHASE_COUNT, harmonic_count) @ amplitudes
    return Heartbeat(design @ amplitudes, cycle, phase)


def _track_phase(source: Array, beat_frames: int) -> Array:
    """Return the cumulative beats of `source`, extrapolated over the transients at both ends."""
    phase = np.unwrap(np.angle(signal.hilbert(source))) / (2 * np.pi)
    margin = min(_TRANSIENT_BEATS * beat_frames, len(phase) // 5)
    extended: Array = np.pad(phase[margin:-margin], margin, "reflect", reflect_type="odd")
    return extended


def _filter_band(values: Array, hz: Array | float, kind: str, frame_rate: float) -> Array:
    edges = np.exp(np.log(np.atleast_1d(hz) / frame_rate).round(2))
    sections = _design_filter(tuple(edges.tolist()), kind)
    filtered: Array = signal.sosfiltfilt(sections, values, axis=0)
    return filtered


@lru_cache(1024)
def _design_filter(edges: tuple[float, ...], kind: str) -> Array:
    """`edges` are in cycles per frame. Designing takes longer than filtering a short block."""
    sections: Array = signal.butter(3, np.squeeze(edges), kind, fs=1, output="sos")
    return sections


def _remove_breath_patterns(coefficients: Array, frame_rate: float, cutoff_hz: float) -> Array:
    """Project out the dominant patterns of the changes that are slower than `cutoff_hz`."""
    velocities = np.diff(_filter_band(coefficients, 0.8 * cutoff_hz, "lowpass", frame_rate), axis=0)
    variances, axes = np.linalg.eigh(velocities.T @ velocities)
    # A weaker pattern may be the heart's own, leaking through the filter.
    count = min(_BREATH_PATTERN_COUNT, int(np.sum(variances > 0.01 * variances[-1])))
    unexplained: Array = coefficients @ axes[:, : len(axes) - count]
    return unexplained


def _compute_spectra(coefficients: Array, unexplained: Array, frame_rate: float) -> _Spectra:
    size = min(len(coefficients), round(_WINDOW_SECONDS * frame_rate))
    frequencies, power = signal.welch(
        np.hstack([coefficients, unexplained]).T,
        frame_rate,
        nperseg=size,
        nfft=2 * size,
        detrend="linear",
    )
    total, power = (part.sum(axis=0) for part in np.split(power, [coefficients.shape[1]]))
    return _Spectra(frequencies, total, power, 2 * len(coefficients) // size - 1)


def _find_spectral_peak(
    spectra: _Spectra, band_hz: tuple[float, float], breathing_hz: float | None
) -> float | None:
    """Return the frequency of the heart's peak in `band_hz`, if one is distinct."""
    frequencies, total, power, window_count = spectra
    peaks = signal.find_peaks(power)[0]
    peaks = peaks[np.clip(frequencies[peaks], *band_hz) == frequencies[peaks]]
    candidates = peaks[power[peaks] > _MIN_UNEXPLAINED_FRACTION * total[peaks]]
    if not candidates.size:
        return None
    peak = candidates[power[candidates].argmax()]
    # The breath patterns may have absorbed most of the fundamental, and left its harmonic.
    for lower in peaks[(np.abs(2 * peaks - peak) <= 2) & (power[peaks] > power[peak])]:
        remainder = math.remainder(frequencies[lower], breathing_hz or math.inf)
        peak = lower if abs(remainder) > 2 * frequencies[1] else peak
    background = np.quantile(power[np.abs(frequencies - frequencies[peak]) < _BACKGROUND_HZ], 0.25)
    min_power = _MIN_PEAK_TO_BACKGROUND * (1 + 1 / window_count) * background
    is_tracked = np.clip(frequencies, *_TRACKING_BAND * frequencies[peak]) == frequencies
    is_distinct = power[peak] >= max(min_power, power[is_tracked].max())
    return float(frequencies[peak]) if is_distinct else None


def _build_harmonics(phase: Array, count: int) -> Array:
    angles = 2 * np.pi * np.outer(phase, np.arange(1, count + 1))
    return np.hstack([np.cos(angles), np.sin(angles)])
