"""From recordings to a `LungResult`: find breaths, image, remove the heartbeat, find steps."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import ArrayLike

from eitflow.analysis.lungs.apnea import iter_apneas
from eitflow.analysis.lungs.breath_detection import Inspiration
from eitflow.analysis.lungs.rhythms import estimate_breathing_rate, remove_heartbeat
from eitflow.analysis.lungs.user_regions import build_region_weights
from eitflow.pipeline.loaded_model import AnyModel
from eitflow.pipeline.lungs.options import TrialOptions
from eitflow.pipeline.lungs.posterior import LungPosterior
from eitflow.pipeline.lungs.projection import Projection, RecordingProjector
from eitflow.pipeline.lungs.steps import StepPlan, StepPlanner
from eitflow.pipeline.lungs.survey import Survey, survey_recordings
from eitflow.pipeline.recording import Recording
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices
from eitflow.schemas.lung_results import LungResult
from eitflow.schemas.reference_id import compute_reference_id
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Breath, FrameWarning, ModelId


def analyze_recordings(
    model: AnyModel,
    recordings: Mapping[str, Recording],
    rig: Rig,
    setup: Setup,
    trial: TrialOptions,
    regions: Mapping[str, ArrayLike],
    on_progress: Callable[[float], None],
) -> tuple[LungResult, LungPosterior]:
    """Analyze `recordings`, by name and in order, which were measured on `rig`."""
    survey = survey_recordings(recordings, rig)
    on_progress(0.25)
    projection = RecordingProjector(model, setup, survey).project_recordings(recordings.values())
    detected = [item for item in survey.inspirations if _is_intact(item, projection)]
    extremes = np.array([(item["start"], item["peak"]) for item in detected], int).reshape(-1, 2)

    heart = remove_heartbeat(projection.series, survey.spans, extremes[:, 1])
    series = replace(projection.series, coefficients=heart.coefficients)
    extremes = _refine_extremes(series.impedance, extremes, heart.beat_frames, survey)
    origin = projection.reference
    if origin is None:
        origin = series.coefficients[extremes[0, 0] if detected else 0]
    series = replace(series, coefficients=series.coefficients - origin.astype(np.float32))

    pressure = projection.channels.get("airway_pressure")
    plans = StepPlanner(survey.spans, extremes, series.impedance, pressure).plan_steps(trial)
    raster = series.model.raster
    posterior = LungPosterior(
        series, projection.basis, plans, build_region_weights(raster, regions)
    )
    breaths: list[Breath] = []
    for item, frames in zip(detected, extremes.tolist(), strict=True):
        on_progress(0.5 + 0.5 * len(breaths) / len(detected))
        breaths.append(_build_breath(posterior, projection, item, *frames))
    cardiac_image = None
    if heart.systole is not None:
        cardiac_image = posterior.render_median(np.tensordot(heart.systole, series.components, 1))
    result = LungResult(
        model=ModelId(name=model.manifest.name, hash=model.manifest.hash),
        reference_id=compute_reference_id(_get_reference(setup, survey)),
        recordings=survey.spans,
        breathing_rate=estimate_breathing_rate([b.rate for b in breaths if b.rate]),
        heart_rate=heart.rate,
        crossing_peep=posterior.crossing_peep,
        warnings=[*projection.warnings, *_iter_warnings(survey, projection, len(breaths), plans)],
        steps=list(posterior.iter_steps()),
        differences=[posterior.compare_steps(*pair) for pair in pairwise(range(len(plans)))],
        apneas=[a for span in survey.spans for a in iter_apneas(series.impedance, extremes, span)],
        breaths=breaths,
        impedance=posterior.compute_impedance(),
        channels=projection.channels,
        cardiac_image=cardiac_image,
        lung_region=raster.render_images(raster.is_lung.astype(float), setup.grid).round(),
        layout=series.model.layout,
    )
    return result, posterior


def _is_intact(inspiration: Inspiration, projection: Projection) -> bool:
    return bool(projection.is_valid[[inspiration["start"], inspiration["peak"]]].all())


def _refine_extremes(
    impedance: Array, extremes: Indices, beat_frames: Array, survey: Survey
) -> Indices:
    """Move each trough and peak, by at most half a beat, to those of the heart-free `impedance`."""
    refined, ends = extremes.copy(), [span.end for span in survey.spans]
    gaps = np.diff(extremes.ravel(), prepend=-len(impedance), append=2 * len(impedance))
    for index, (frame, sign) in enumerate(zip(extremes.ravel(), cycle((-1, 1)))):
        span = survey.spans[np.searchsorted(ends, frame, "right")]
        reach = int(min(beat_frames[frame], gaps[index] - 1, gaps[index + 1] - 1) / 2)
        first, end = max(frame - reach, span.start), min(frame + reach + 1, span.end)
        refined.flat[index] = first + np.argmax(sign * impedance[first:end])
    return refined


def _build_breath(
    posterior: LungPosterior, projection: Projection, detected: Inspiration, start: int, peak: int
) -> Breath:
    warnings = {
        warning.code: warning
        for key in ("start", "peak")
        for warning in projection.frame_warnings[detected[key]]
    }
    fields = detected | {"start": start, "peak": peak, "warnings": list(warnings.values())}
    return Breath(**fields, **posterior.summarize_breath(start, peak))


def _get_reference(setup: Setup, survey: Survey) -> Array:
    if setup.reference is not None:
        return setup.reference
    return survey.sampled_breaths[0][0] if survey.sampled_breaths else survey.sampled_frames[0]


def _iter_warnings(
    survey: Survey, projection: Projection, breath_count: int, plans: list[StepPlan]
) -> Iterator[FrameWarning]:
    if invalid_count := np.count_nonzero(~projection.is_valid):
        yield FrameWarning(
            code="frames_skipped",
            message=f"{invalid_count} frames, from frame {projection.is_valid.argmin()} on, are "
            "unreadable, incomplete or unlike the others. They were interpolated, and "
            f"{len(survey.inspirations) - breath_count} breaths that depend on them were omitted.",
        )
    if not breath_count:
        yield FrameWarning(code="no_breaths", message="No breath was found.")
    if not all(span.frame_rate for span in survey.spans):
        yield FrameWarning(
            code="no_frame_rate",
            message="The frames have no times, so rates and apneas are missing and the heartbeat "
            "was not removed. Give `rate` in frames per second.",
        )
    if any(plan.peep is not None and plan.driving_pressure is None for plan in plans):
        yield FrameWarning(
            code="no_driving_pressure",
            message="Collapse and overdistension need `driving_pressure`. "
            "One value suffices if it was constant.",
        )
