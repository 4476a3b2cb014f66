"""Evaluation cases for a meshed body: a finer mesh, with new shape and electrode errors."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.bundles import Bundle, Manifest
from eitflow.eit.body.meshed_body import MeshedBody, build_body
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.geometry.grid import build_grid
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.pipeline.registry import parse_recipe
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Result
from eitflow_training.tasks.body.scoring import compute_image_error, measure_frame
from eitflow_training.tasks.difference.cases import EvaluationCase
from eitflow_training.tasks.mesh_body.prior import MeshPriorSampler, create_center_sampler
from eitflow_training.tasks.mesh_body.simulation import SimulatedMesh

REFINEMENT = 1.4
MAX_LOCATION_ERROR = 0.25
"""In body radii: an object is located if a reported centroid is this close to its center."""

_GRID_SIZE = 32
_FRAMES_PER_DEFORMATION = 25


def iter_evaluation_cases(
    spec: BodySpec, model: Model, frame_count: int, rng: Generator
) -> Iterator[EvaluationCase]:
    """Yield the results of `model`, scored beside those of the body's Gaussian model."""
    body, models = build_body(spec, REFINEMENT), {"": model, "gaussian_": _load_baseline(spec)}
    for setup, frame, truth, center, is_above_noise in _iter_frames(body, frame_count, rng):
        results = {
            prefix: candidate.create_session(setup).sample_posterior(frame)
            for prefix, candidate in models.items()
        }
        scores = {
            prefix + name: [score]
            for prefix, result in results.items()
            for name, score in _score_result(result, truth, center, body.radius).items()
            if is_above_noise
        }
        magnitudes, inclusion = np.nan_to_num(np.abs(truth)), spec.inclusion
        threshold = max(inclusion.of_peak * magnitudes.max(), inclusion.least)
        yield EvaluationCase(results[""], magnitudes > threshold, scores)


def _load_baseline(spec: BodySpec) -> Model:
    problem = spec.model_dump(include={"kind", "mesh_refinement", *GeometrySpec.model_fields})
    recipe = parse_recipe({"name": "baseline", "problem": problem, "network": {"kind": "gaussian"}})
    return Model(Bundle(Path(), Manifest.from_untrained_recipe(recipe)))


def _score_result(result: Result, truth: Array, center: Array, radius: float) -> dict[str, float]:
    scores = {"image_error": compute_image_error(result.median, np.nan_to_num(truth))}
    if not np.isnan(center).any():
        centroids = [[axis.median for axis in o.centroid.values()] for o in result.objects or ()]
        distances = np.linalg.norm(np.reshape(centroids, (-1, len(center))) - center, axis=1)
        scores["located_rate"] = float(np.any(distances < MAX_LOCATION_ERROR * radius))
    return scores


def _iter_frames(
    body: MeshedBody, frame_count: int, rng: Generator
) -> Iterator[tuple[Setup, Array, Array, Array, bool]]:
    """Yield a setup, a frame, its true image and object center, and whether it is above noise."""
    spec, grid = body.spec, build_grid(body.mesh, _GRID_SIZE)
    rig = replace(build_ring_rig("adjacent", spec.electrodes), clockwise=False)
    centers, spacing = create_center_sampler(body.mesh), np.full(grid.mask.sum(), 2 / _GRID_SIZE)
    grid_sampler = MeshPriorSampler(spec.training_prior, centers, grid.points, spacing)
    for start in range(0, frame_count, _FRAMES_PER_DEFORMATION):
        count, seed = min(_FRAMES_PER_DEFORMATION, frame_count - start), rng.integers(2**63)
        mesh = SimulatedMesh(spec, body.mesh, centers, rng, count)
        samples = mesh.prior_sampler(count, np.random.default_rng(seed))
        images = grid_sampler(count, np.random.default_rng(seed)).change * samples.amplitudes
        reference, changes = map(rig.compute_readings, mesh.simulate_samples(samples, rng))
        truths, true_centers = grid.to_images(images), samples.first_centers * body.radius
        for index, change in enumerate(changes * samples.amplitudes):
            before, after, _, is_above_noise = measure_frame(spec, reference, change, rng)
            setup = Setup(rig=rig, reference=before, grid=_GRID_SIZE, samples=400)
            yield setup, after, truths[index], body.center + true_centers[index], is_above_noise
