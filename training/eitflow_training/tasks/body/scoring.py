"""Evaluation cases for a body model: a finer mesh, with new outline and electrode errors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eitflow.analysis.lungs.ventilation import CENTER_AXES, compute_ventilation_indices
from eitflow.api import Model
from eitflow.eit.body.pixels import RASTER_SIZE, get_pixel_points
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.body.statistics import compute_inclusions, compute_interval_bounds
from eitflow.eit.geometry.outline import Outline
from eitflow.eit.quality.electrodes import ElectrodeIncidence
from eitflow.inference.inflation import inflate_samples
from eitflow.rigs import Rig
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array, Mask
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Result
from eitflow_training.interval_scales import compute_deviations, compute_quantile_loss
from eitflow_training.tasks.body.chests import WEAK_LUNG_PERIOD, iter_chests, simulate_breath
from eitflow_training.tasks.body.prior import BodyPriorSampler
from eitflow_training.tasks.body.simulation import SimulatedBody
from eitflow_training.tasks.difference.cases import (
    EvaluationCase,
    InflatedScores,
    measure_fit_error,
)
from eitflow_training.tasks.difference.distributions import sample_log_uniform
from eitflow_training.tasks.difference.strata import describe_device
from eitflow_training.tasks.difference.task import EVALUATION_GAIN_SD

REFINEMENT_FACTOR = 1.8
"""Relative to the refinement of the training meshes."""
GEOMETRY_ERROR_FACTOR = 1.3
PHANTOM_FRACTION = 2 / 3
"""Of a chest's frames: breaths whose outline and organs are not from the prior."""
MIN_SIGNAL_TO_NOISE = 5
"""The image error and breath coverage of a weaker change are not scored."""

_SAMPLE_COUNT = 400
_ADJACENT_PROBABILITY = 0.5
_MISSING_PROBABILITY = 0.25
_FRAMES_PER_MESH = 200
_FRAMES_PER_BODY = 4


class MeasuredFrame(NamedTuple):
    reference: Array
    frame: Array
    noise_level: float
    is_above_noise: bool
    """Whether the change exceeds MIN_SIGNAL_TO_NOISE."""


SimulatedFrame = tuple[Rig, MeasuredFrame, Array, dict[str, str]]
"""A rig, its readings, the true image, and the strata other than the device's."""


def compute_image_error(image: Array, truth: Array) -> float:
    """Return the relative L2 error of `image` against `truth`, inside the body."""
    inside = ~np.isnan(image)
    return float(np.linalg.norm((image - truth)[inside]) / np.linalg.norm(truth[inside]))


def compute_breath_deviations(
    raster: BodyRaster, modes: Array, parameters: Array, truth: Array
) -> dict[str, Array]:
    """Return `compute_deviations` of the ventilation indices, by the name of their coverage.

    `modes` is (cell, mode), `parameters` is (sample, mode) and `truth` is (cell, 1).
    """
    sampled = compute_ventilation_indices(raster, modes, parameters)
    bounds = compute_interval_bounds(np.array(list(sampled.values())))
    actual = np.ravel(list(compute_ventilation_indices(raster, truth, np.eye(1)).values()))
    deviations = dict(zip(sampled, compute_deviations(actual, bounds), strict=True))
    groups = {
        "share": raster.regions[1:],
        "centre": CENTER_AXES,
        "inhomogeneity": ("inhomogeneity",),
    }
    return {
        f"{group}_coverage_90": np.array([deviations[name] for name in names])
        for group, names in groups.items()
    }


def compute_breath_coverage(
    raster: BodyRaster, modes: Array, parameters: Array, truth: Array
) -> dict[str, float]:
    """Return the fraction of each group of ventilation indices that its 90% intervals cover."""
    deviations = compute_breath_deviations(raster, modes, parameters, truth)
    return {name: float(np.mean(values <= 1)) for name, values in deviations.items()}


def iter_evaluation_cases(
    spec: BodySpec, model: Model, frame_count: int, rng: Generator
) -> Iterator[EvaluationCase]:
    """Yield the results of `model` on `frame_count` frames from random bodies and rigs."""
    raster = BodyRaster(spec)
    modes = raster.extract_cells(model.constants["modes"])
    phantom_count = round(PHANTOM_FRACTION * frame_count) if spec.is_thorax and spec.belt else 0
    for rig, measured, truth, strata in chain(
        _iter_prior_frames(spec, frame_count - phantom_count, rng),
        _iter_phantom_frames(spec, raster.geometry.outline, phantom_count, rng),
    ):
        setup = Setup(
            rig=rig,
            reference=measured.reference,
            grid=RASTER_SIZE,
            samples=_SAMPLE_COUNT,
            include=("samples",),
        )
        session = model.create_session(setup)
        result, cells = session.sample_posterior(measured.frame), raster.extract_cells(truth[None])
        deviations = _compute_case_deviations(
            raster, modes, result, cells, spec.is_thorax and measured.is_above_noise
        )
        scores = {name: [float(np.mean(values <= 1))] for name, values in deviations.items()}
        if measured.is_above_noise:
            scores["image_error"] = [compute_image_error(result.median, truth)]
        yield EvaluationCase(
            result,
            _compute_true_inclusion(spec, raster, truth),
            scores,
            describe_device(rig, measured.noise_level) | strata,
            session.adapter.calibration_group,
            InflatedScores(
                partial(compute_quantile_loss, np.concatenate(list(deviations.values()))),
                partial(_compute_inflated_areas, spec, raster, modes, result),
                deviations,
            ),
            measure_fit_error(session, measured.frame, result),
        )


def _compute_inflated_areas(
    spec: BodySpec, raster: BodyRaster, modes: Array, result: Result, inflation: float
) -> Array:
    assert result.samples is not None
    cells, thresholds = modes @ inflate_samples(result.samples, inflation).T, spec.inclusion
    return compute_inclusions(
        cells, raster.is_inner, raster.weights[0], thresholds.of_peak, thresholds.least
    )[1]


def _compute_case_deviations(
    raster: BodyRaster, modes: Array, result: Result, true_cells: Array, may_be_breath: bool
) -> dict[str, Array]:
    assert result.signals is not None
    assert result.samples is not None
    bounds = np.transpose([(s.low, s.median, s.high) for s in result.signals.values()])
    deviations = {
        "signal_coverage_90": compute_deviations(raster.weights @ true_cells[:, 0], bounds)
    }
    if may_be_breath and result.signals["global"].high < 0:
        deviations |= compute_breath_deviations(raster, modes, result.samples, true_cells)
    return deviations


def measure_frame(spec: BodySpec, reference: Array, change: Array, rng: Generator) -> MeasuredFrame:
    """Add noise and gain errors to `reference` and to `reference` + `change`."""
    noise_level = sample_log_uniform(rng, spec.errors.noise, 1).item()
    noise_sd = noise_level * np.median(np.abs(reference))
    noisy = rng.normal([reference, reference + change], noise_sd)
    before, after = noisy * rng.normal(1, EVALUATION_GAIN_SD, len(reference))
    is_above_noise = bool(np.median(np.abs(change)) > MIN_SIGNAL_TO_NOISE * noise_sd)
    return MeasuredFrame(before, after, noise_level, is_above_noise)


def _compute_true_inclusion(spec: BodySpec, raster: BodyRaster, truth: Array) -> Mask:
    cells, thresholds = raster.extract_cells(truth[None]), spec.inclusion
    inclusion, _ = compute_inclusions(
        cells, raster.is_inner, raster.weights[0], thresholds.of_peak, thresholds.least
    )
    return raster.render_images(inclusion, RASTER_SIZE) > 0.5


def _exaggerate_errors(spec: BodySpec) -> BodySpec:
    """Return `spec` with outlines and electrode positions that stray beyond its prior."""
    update = {
        key: GEOMETRY_ERROR_FACTOR * getattr(spec.errors, key) for key in ("shape", "placement")
    }
    return spec.model_copy(update={"errors": spec.errors.model_copy(update=update)})


def _sample_evaluation_rig(spec: BodySpec, rng: Generator) -> Rig:
    """Sample the adjacent or a skip protocol. Some rigs lack an electrode or two."""
    count = spec.electrodes
    step = 1 if rng.random() < _ADJACENT_PROBABILITY else int(rng.integers(2, count // 3 + 1))
    rig = build_ring_rig("ring", count, drive_step=step, measure_step=int(rng.choice([1, step])))
    missing_count = rng.integers(1, 2 + count // 16) if rng.random() < _MISSING_PROBABILITY else 0
    is_affected = ElectrodeIncidence(rig).find_affected_readings(
        rng.permutation(count) < missing_count
    )
    return rig.select_readings(~is_affected)


def _iter_phantom_frames(
    spec: BodySpec, outline: Outline, frame_count: int, rng: Generator
) -> Iterator[SimulatedFrame]:
    chests = iter_chests(outline, spec.electrodes, rng)
    for index, chest in zip(range(frame_count), chests, strict=False):
        rig, has_weak_lung = _sample_evaluation_rig(spec, rng), index % WEAK_LUNG_PERIOD == 0
        breath = simulate_breath(chest, rig, outline, rng, has_weak_lung=has_weak_lung)
        measured = MeasuredFrame(breath.expiration, breath.inspiration, breath.noise_level, True)
        yield rig, measured, breath.truth, {"anatomy": "phantom"}


def _iter_prior_frames(
    spec: BodySpec, frame_count: int, rng: Generator
) -> Iterator[SimulatedFrame]:
    pixels = get_pixel_points(RASTER_SIZE).ravel()
    for start in range(0, frame_count, _FRAMES_PER_BODY):
        if start % _FRAMES_PER_MESH == 0:
            body = SimulatedBody(
                _exaggerate_errors(spec), 0, REFINEMENT_FACTOR * spec.mesh_refinement, rng
            )
            pixel_sampler = BodyPriorSampler(spec.training_prior, body.geometry, pixels)
        count, seed = min(_FRAMES_PER_BODY, frame_count - start), rng.integers(2**63)
        on_mesh = body.prior_sampler(count, np.random.default_rng(seed))
        on_pixels = pixel_sampler(count, np.random.default_rng(seed))
        truths = (on_pixels.change * on_pixels.amplitudes).reshape(count, RASTER_SIZE, RASTER_SIZE)
        rig = replace(_sample_evaluation_rig(spec, rng), clockwise=False)
        references, changes = map(rig.compute_readings, body.simulate_samples(on_mesh, rng))
        for reference, change, truth in zip(
            references, changes * on_mesh.amplitudes, truths, strict=True
        ):
            yield rig, measure_frame(spec, reference, change, rng), truth, {"anatomy": "prior"}
