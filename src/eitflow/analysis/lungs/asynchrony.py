"""Regional delay and pendelluft, from the waveform of a breath."""

import numpy as np

from eitflow.analysis.lungs.ventilation import compute_ventilation
from eitflow.eit.body.model import BodyModel
from eitflow.runtime.arrays import Array, Arrays

PHASES = np.linspace(-0.2, 1.6, 19)
"""The times of a waveform, where inspiration lasts from 0 to 1."""
MIN_INSPIRATION_FRAMES = 4
"""Fewer frames do not resolve delays."""
BREATH_SAMPLE_COUNT = 100
"""For a single breath, whose waveform would otherwise cost more than all of its frames."""

_CELL_STRIDE = 3
"""Neighboring cells of a blurred image are redundant."""
_INSPIRATION_LEVELS = (0.1, 0.9)
_FILLING_LEVEL = 0.4
_MIN_VENTILATION = 0.25
"""Of the maximum. The timing of a pixel with less is mostly noise."""
_EPSILON = 1e-12


def compute_phase_times(impedance: Array, start: int, peak: int) -> Array:
    """Return the fractional frame index of each of `PHASES` in one breath of `impedance`.

    Troughs and peaks are flat, so inspiration is extrapolated from 10% and 90% of the rise.
    """
    rise = impedance[start : peak + 1] - impedance[start]
    filling = np.maximum.accumulate(rise) / (rise.max() + _EPSILON)
    early, late = start + _find_crossings(filling[None, :, None], np.array(_INSPIRATION_LEVELS))[0]
    low, high = _INSPIRATION_LEVELS
    times: Array = early + (PHASES - low) / (high - low) * (late - early)
    return times


def compute_asynchrony(model: BodyModel, changes: Array) -> Arrays:
    """Return "ventilation_delay_sd" and "pendelluft", each (sample,).

    `changes` is (sample, phase, mode): the images at `PHASES`, against end-expiration.
    """
    waveforms = compute_ventilation(model, changes, _CELL_STRIDE)
    amplitudes = waveforms.mean(axis=0).max(axis=0)
    is_ventilated = amplitudes >= min(_MIN_VENTILATION * amplitudes.max(), amplitudes.max())
    waveforms = waveforms.compress(is_ventilated, axis=2)
    filling = waveforms / np.maximum(waveforms.max(axis=1, keepdims=True), _EPSILON)
    delays = _find_crossings(filling, np.array(_FILLING_LEVEL)) * (PHASES[1] - PHASES[0])
    own_changes = np.ptp(waveforms, axis=1).sum(axis=1)
    global_change = np.ptp(waveforms.sum(axis=2), axis=1) + _EPSILON
    return {
        "ventilation_delay_sd": delays.std(axis=1),
        "pendelluft": np.maximum(own_changes / global_change - 1, 0),
    }


def _find_crossings(curves: Array, levels: Array) -> Array:
    """Return the fractional index on axis 1 at which `curves` first reach `levels`."""
    curves = np.broadcast_to(curves, np.broadcast_shapes(curves.shape, levels.shape))
    after = np.maximum(np.argmax(curves >= levels, axis=1, keepdims=True), 1)
    low, high = (np.take_along_axis(curves, index, axis=1) for index in (after - 1, after))
    fractions = (levels - low) / np.maximum(high - low, _EPSILON)
    crossings: Array = (after - 1 + fractions.clip(0, 1))[:, 0]
    return crossings
