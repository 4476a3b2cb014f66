"""Scores of an absolute model on prior samples and on the moving phantoms."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.absolute.binary_prior import BinaryPrior
from eitflow.eit.absolute.forward import (
    FINE_REFINEMENT,
    LatentSimulator,
    add_noise,
    build_forward_model,
)
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.eit.phantoms import PHANTOMS, ellipse_readings, rasterize_ellipses
from eitflow.pipeline.session import ImagingSession
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import MAX_REFINE_SECONDS, RefineOptions, Setup
from eitflow_training.calibration_metrics import CalibrationMetrics
from eitflow_training.progress import track_progress

ACCEPTANCE_FRAME_COUNT = 100
PHANTOM_FRAME_COUNT = 12
ELLIPSE_FRAME_RATIO = 0.5
"""The frames of ellipses, which no prior holds, for each frame from the prior."""

_MAX_ELLIPSE_COUNT, _MAX_CENTER_DISTANCE, _SEMI_AXIS_RANGE = 3, 0.6, (0.12, 0.4)


def score_absolute_model(
    prior_name: PriorName, model: Model, frame_count: int, rng: Generator, plot_path: Path | None
) -> dict[str, float]:
    """Score calibration and IMH acceptance on `frame_count` prior samples, and phantom RMSE."""
    session = model.create_session(Setup())
    proposal_count = model.manifest.require_budget().test_proposals
    imh = RefineOptions(method="imh", proposals=proposal_count, max_seconds=MAX_REFINE_SECONDS)
    metrics, frames = _collect_metrics(prior_name, session, frame_count, rng, "evaluate")
    _add_ellipse_areas(metrics, session, frame_count, rng)
    refined_frames = frames[:ACCEPTANCE_FRAME_COUNT]
    for voltages in track_progress(refined_frames, "refine", len(refined_frames)):
        refinement = session.refine_posterior(voltages, imh).refinement
        assert refinement is not None
        metrics.acceptance_rates.append(refinement.acceptance)
    if plot_path:
        metrics.save_plot(model.manifest.name, plot_path)

    scores = metrics.compute_scores()
    for phantom in ("breathing", "orbit"):
        frames, truths = simulate_phantom_frames(phantom, rng)
        medians = np.array([session.sample_posterior(voltages).median for voltages in frames])
        scores[f"{phantom}_rmse"] = compute_rmse(medians, truths)
    return scores


def calibrate_area(
    prior_name: PriorName, model: Model, frame_count: int, rng: Generator
) -> IntervalCalibration:
    """Fit the area interval to 90% coverage of `frame_count` prior samples, and of ellipses."""
    session = model.create_session(Setup())
    metrics, _ = _collect_metrics(prior_name, session, frame_count, rng, "calibrate")
    if isinstance(PRIORS[prior_name], BinaryPrior):  # Others correct such bodies frame by frame.
        _add_ellipse_areas(metrics, session, frame_count, rng)
    return metrics.fit_area_calibration()


def _collect_metrics(
    prior_name: PriorName, session: ImagingSession, frame_count: int, rng: Generator, label: str
) -> tuple[CalibrationMetrics, Array]:
    """Return the metrics of `frame_count` prior samples, and their frames."""
    prior, metrics = PRIORS[prior_name], CalibrationMetrics()
    latents, frames = simulate_prior_frames(prior_name, frame_count, rng)
    for index, voltages in enumerate(track_progress(frames, label, frame_count)):
        is_inclusion = (
            prior.rasterize(latents[index, None], session.setup.grid)[0] > prior.threshold
        )
        metrics.add_result(session.sample_posterior(voltages), is_inclusion, {"shapes": "prior"})
    return metrics, frames


def _add_ellipse_areas(
    metrics: CalibrationMetrics, session: ImagingSession, prior_frame_count: int, rng: Generator
) -> None:
    """Add the areas of bodies of one to three random ellipses."""
    shape = round(ELLIPSE_FRAME_RATIO * prior_frame_count), _MAX_ELLIPSE_COUNT
    centers = _MAX_CENTER_DISTANCE * np.sqrt(rng.random(shape))
    centers = centers * np.exp(2j * np.pi * rng.random(shape))
    ellipses = np.dstack([centers.real, centers.imag, rng.uniform(*_SEMI_AXIS_RANGE, (*shape, 2))])
    is_present = np.arange(shape[1]) <= rng.integers(shape[1], size=(shape[0], 1))
    ellipses = np.where(is_present[..., None], ellipses, ellipses[:, :1])
    frames = add_noise(ellipse_readings(ellipses, refinement=FINE_REFINEMENT), rng)
    for voltages, truth in zip(frames, rasterize_ellipses(ellipses), strict=True):
        area = session.sample_posterior(voltages).area
        metrics.add_area(area, np.nanmean(truth) - 1, {"shapes": "ellipses"})


def simulate_prior_frames(prior_name: PriorName, count: int, rng: Generator) -> tuple[Array, Array]:
    """Return the latents of `count` prior samples, and their noisy readings on the fine mesh."""
    latents = rng.standard_normal((count, PRIORS[prior_name].dimension), np.float32)
    simulator = LatentSimulator(prior_name, build_forward_model(FINE_REFINEMENT))
    return latents, add_noise(simulator(latents), rng)


def simulate_phantom_frames(name: str, rng: Generator) -> tuple[Array, Array]:
    """Return the noisy readings and true images of evenly spaced frames of the phantom `name`."""
    indices = np.linspace(0, len(PHANTOMS[name]) - 1, PHANTOM_FRAME_COUNT, dtype=int)
    ellipses = PHANTOMS[name][indices]
    readings = ellipse_readings(ellipses, refinement=FINE_REFINEMENT)
    return add_noise(readings, rng), rasterize_ellipses(ellipses)


def compute_rmse(images: Array, truths: Array) -> float:
    """Return the mean over frames of the RMSE inside the body; both are (frame, grid, grid)."""
    return float(np.sqrt(np.nanmean(np.square(images - truths), axis=(1, 2))).mean())
