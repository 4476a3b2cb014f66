"""Posterior samples of the figures of each step. Sample k of all steps is one joint sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eitflow.analysis.lungs import asynchrony
from eitflow.analysis.lungs.breaths import compute_tidal_figures
from eitflow.analysis.lungs.image_series import ImageSeries, interpolate_frames
from eitflow.analysis.lungs.peep_trial import compute_compliance_losses
from eitflow.analysis.lungs.tidal_correction import TidalCorrection
from eitflow.analysis.lungs.ventilation import compute_ventilation
from eitflow.eit.body.model import BodyModel
from eitflow.runtime.arrays import Array, Arrays


class StepSamples(NamedTuple):
    tidal: Array
    """(sample, mode): the mean breath's tidal image."""
    figures: Arrays
    """Each (sample,), by the names of `StepFigures.get_intervals`."""


def sample_step(
    series: ImageSeries,
    inspirations: Sequence[tuple[int, int]],
    rng: Generator,
    correction: TidalCorrection | None = None,
) -> StepSamples:
    """Sample the mean of the breaths `inspirations`, given as (start, peak) frame indices."""
    starts, peaks = np.array(inspirations).T
    times = [asynchrony.compute_phase_times(series.impedance, *item) for item in inspirations]
    waveforms = interpolate_frames(series.coefficients, np.column_stack([peaks, times]))
    levels = series.coefficients[starts, None]
    # Levels drift, so their errors are more autocorrelated than those of the waveforms.
    level = series.to_parameters(series.sample_mean(levels, rng)[:, 0])
    mean_breaths = series.sample_mean(waveforms - levels, rng)
    changes = series.to_parameters(mean_breaths)
    if correction:
        changes += correction.compute_offsets(mean_breaths)
    tidal, model = changes[:, 0], series.model
    figures = compute_tidal_figures(model, tidal) | {"eeli": level @ -model.signal_matrix[0]}
    if np.median(peaks - starts) >= asynchrony.MIN_INSPIRATION_FRAMES:
        figures |= asynchrony.compute_asynchrony(model, changes[:, 1:])
    return StepSamples(tidal, figures)


def add_compliance_losses(
    model: BodyModel, steps: Sequence[StepSamples], peeps: Array, driving_pressures: Array
) -> None:
    """Add "collapse" and "overdistension" to the figures of `steps`, the steps of one trial."""
    ventilation = compute_ventilation(model, np.array([step.tidal for step in steps]))
    losses = compute_compliance_losses(ventilation, peeps, driving_pressures)
    for step, collapse, overdistension in zip(steps, *losses, strict=True):
        step.figures.update(collapse=collapse, overdistension=overdistension)
