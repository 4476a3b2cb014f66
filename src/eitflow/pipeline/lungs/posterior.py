"""The joint posterior of an analysis, and the intervals that summarize it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eitflow.analysis.lungs import asynchrony
from eitflow.analysis.lungs.breaths import (
    compute_tidal_figures,
    summarize_breath,
    summarize_figures,
)
from eitflow.analysis.lungs.image_series import ImageSeries, interpolate_frames
from eitflow.analysis.lungs.interval_scales import FigureKind, scale_figures
from eitflow.analysis.lungs.peep_trial import find_crossing_peep
from eitflow.analysis.lungs.reading_basis import ReadingBasis
from eitflow.analysis.lungs.step_figures import StepSamples, add_compliance_losses, sample_step
from eitflow.analysis.lungs.tidal_correction import TidalCorrection
from eitflow.analysis.lungs.user_regions import compute_region_shares
from eitflow.pipeline.lungs.steps import StepPlan
from eitflow.runtime.arrays import Array, Arrays
from eitflow.schemas.lung_results import Step, StepDifference
from eitflow.schemas.results import Interval

_REFERENCE_NOISE_FACTOR = 2
"""A trough is an extreme of the noise, and keeps a part of the heartbeat."""


@dataclass
class LungPosterior:
    """Sample k of every frame, breath and step belongs to one joint sample."""

    series: ImageSeries
    basis: ReadingBasis
    plans: list[StepPlan]
    region_weights: Arrays
    """The user's regions, each (cell,)."""

    def __post_init__(self) -> None:
        self._model, self._seed = self.series.model, self.series.model.setup.seed
        rng = np.random.default_rng([self._seed, len(self.series.coefficients)])
        # The reference's noise is common to every level, so it cancels in differences.
        noise = _REFERENCE_NOISE_FACTOR * self.series.sample_noise(rng)
        self._reference_error = self.series.to_parameters(noise)
        self._corrections = {
            plan.start: TidalCorrection.from_breaths(self.series, self.basis, plan.inspirations)
            for plan in self.plans
            if len(plan.inspirations)
        }
        self.steps: list[StepSamples | None] = [self._sample_step(p, rng) for p in self.plans]
        """None for a step without breaths."""
        self.crossing_peep = self._analyze_trial()

    def sample_frame(self, index: int) -> Array:
        """Return frame `index` against the reference: (sample, mode)."""
        coefficients = self.series.sample_frame(index, self._seed)
        parameters: Array = self.series.to_parameters(coefficients) - self._reference_error
        if correction := self._get_correction(index):
            parameters += correction.compute_offsets(coefficients - correction.level)
        return parameters

    def compute_impedance(self, region_index: int = 0) -> Array:
        """Return the posterior mean of minus a region's signal, the global by default: (frame,)."""
        weights = self._model.signal_matrix[region_index]
        impedance: Array = self.series.coefficients @ (self.series.components.mean(1) @ -weights)
        for plan in self.plans:
            if correction := self._corrections.get(plan.start):
                changes = self.series.coefficients[plan.start : plan.end] - correction.level
                offset = correction.offsets.mean(axis=0) @ weights
                impedance[plan.start : plan.end] -= offset * (changes @ correction.direction)
        return impedance

    def summarize_breath(self, start: int, peak: int) -> dict[str, Any]:
        """Return the `Breath` fields of the frame `peak` against the frame `start`."""
        level = self.sample_frame(start)
        tidal = self.sample_frame(peak) - level
        figures = compute_tidal_figures(self._model, tidal) | self._compute_region_shares(tidal)
        figures["eeli"] = level @ -self._model.signal_matrix[0]
        timing = self._scale_figures(self._sample_asynchrony(start, peak), "breath")
        intervals = {name: Interval.from_samples(samples) for name, samples in timing.items()}
        return summarize_breath(self._model, tidal, figures) | intervals

    def iter_steps(self) -> Iterator[Step]:
        for plan, samples in zip(self.plans, self.steps, strict=True):
            yield Step(
                start=plan.start,
                end=plan.end,
                breath_count=len(plan.inspirations),
                peep=plan.peep,
                driving_pressure=plan.driving_pressure,
                tidal_image=samples and self.render_median(samples.tidal),
                **(
                    summarize_figures(self._scale_figures(samples.figures, "step"))
                    if samples
                    else {}
                ),
            )

    def compare_steps(self, first: int, second: int) -> StepDifference:
        """Return the figures of step `second` minus those of step `first`."""
        before, after = self.steps[first], self.steps[second]
        if before is None or after is None:
            return StepDifference(first=first, second=second)
        differences = {
            name: samples - before.figures[name]
            for name, samples in after.figures.items()
            if name in before.figures
        }
        fields = summarize_figures(self._scale_figures(differences, "difference"))
        return StepDifference(first=first, second=second, **fields)

    def render_median(self, parameters: Array) -> Array:
        """Return the median image of `parameters`: (sample, mode) -> (grid, grid)."""
        medians = np.median(self._model.compute_cell_values(parameters), axis=1)
        return self._model.raster.render_images(medians, self._model.setup.grid)

    def _scale_figures(self, figures: Arrays, kind: FigureKind) -> Arrays:
        return scale_figures(figures, kind, self._model.rig.electrode_count)

    def _get_correction(self, frame_index: int) -> TidalCorrection | None:
        return self._corrections.get(max(p.start for p in self.plans if p.start <= frame_index))

    def _sample_asynchrony(self, start: int, peak: int) -> Arrays:
        """Return the delay and pendelluft of one breath, if its frames resolve them."""
        if peak - start < asynchrony.MIN_INSPIRATION_FRAMES:
            return {}
        series, count = self.series, asynchrony.BREATH_SAMPLE_COUNT
        times = asynchrony.compute_phase_times(series.impedance, start, peak)
        times = times.clip(max=next(plan.end for plan in self.plans if peak < plan.end) - 1)
        waveform = interpolate_frames(series.coefficients, times) - series.coefficients[start]
        changes = waveform @ series.components[:, :count].transpose(1, 0, 2)
        if correction := self._get_correction(start):
            changes += (waveform @ correction.direction)[:, None] * correction.offsets[:count, None]
        return asynchrony.compute_asynchrony(self._model, changes)

    def _sample_step(self, plan: StepPlan, rng: np.random.Generator) -> StepSamples | None:
        if not len(plan.inspirations):
            return None
        samples = sample_step(
            self.series, plan.inspirations.tolist(), rng, self._corrections[plan.start]
        )
        samples.figures["eeli"] += self._reference_error @ self._model.signal_matrix[0]
        samples.figures.update(self._compute_region_shares(samples.tidal))
        return samples

    def _analyze_trial(self) -> Interval | None:
        """Add collapse and overdistension to the steps with pressures; return their crossing."""
        trial = [
            (samples, plan.peep, plan.driving_pressure)
            for samples, plan in zip(self.steps, self.plans, strict=True)
            if samples and plan.peep is not None and plan.driving_pressure
        ]
        if len({peep for _, peep, _ in trial}) < 2:
            return None
        steps, peeps, driving_pressures = zip(*trial, strict=True)
        add_compliance_losses(self._model, steps, np.array(peeps), np.array(driving_pressures))
        collapse, overdistension = (
            np.array([step.figures[name] for step in steps])
            for name in ("collapse", "overdistension")
        )
        return Interval.from_samples(find_crossing_peep(collapse, overdistension, np.array(peeps)))

    def _compute_region_shares(self, tidal: Array) -> Arrays:
        model = self._model
        return compute_region_shares(model.raster, model.modes, tidal, self.region_weights)
