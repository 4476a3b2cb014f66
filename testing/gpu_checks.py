"""Differences between GPU and CPU results. Each is divided by its tolerance, so 1 is the limit."""

import numpy as np
from numpy.typing import ArrayLike

from eitflow import Model, Result
from eitflow.bundles import Bundle
from eitflow.eit.absolute.forward import NOISE_SD, LatentSimulator, build_forward_model
from eitflow.eit.absolute.gpu import GpuSimulator
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.imaging.gpu_frames import compute_image_error
from eitflow.inference.engines import Engine
from eitflow.inference.engines.cpu import CpuEngine
from eitflow.inference.engines.protocol import (
    GRAPH_SAMPLE_COUNT,
    LOG_DENSITY_TOLERANCE,
    SAMPLE_TOLERANCE,
)
from eitflow.runtime.gpu import Gpu
from testing.workloads import get_workload

IMAGE_TOLERANCE = 0.01
"""On the mean error over pixels, relative to the image's range: one sample can flip a pixel."""
READING_TOLERANCE = 0.01 * NOISE_SD


def compute_network_errors(
    bundle: Bundle, engine: Engine, *, include_density: bool = True
) -> dict[str, float]:
    """Return the errors of the samples and log densities of `engine`, over two graph replays."""
    rng, manifest = np.random.default_rng(1), bundle.manifest
    features = 0.5 * rng.standard_normal(manifest.features)
    noise = rng.standard_normal((GRAPH_SAMPLE_COUNT + 3, manifest.dimension), np.float32)
    engines = engine, CpuEngine(bundle)
    actual, expected = (backend.sample(features, noise) for backend in engines)
    errors = {"samples": _compute_max_error(actual, expected) / SAMPLE_TOLERANCE}
    if include_density and manifest.recipe.problem.has_likelihood:
        actual, expected = (
            backend.sample_with_density(features, noise[:32])[1] for backend in engines
        )
        errors["density"] = _compute_max_error(actual, expected) / LOG_DENSITY_TOLERANCE
    return errors


def compute_frame_error(bundle: Bundle, model: Model, **image_options: int) -> float:
    """Return the error of the result that `model` gives for one simulated frame."""
    workload = get_workload(bundle.manifest.name)
    frame, options = workload.frames[len(workload.frames) // 3], workload.options | image_options
    expected = Model(bundle, "cpu").posterior(frame, **options)
    return compute_result_error(model.posterior(frame, **options), expected)


def compute_result_error(actual: Result, expected: Result) -> float:
    """Return the largest error of the area, signals, objects and images.

    It is infinite if the results differ in their fields, warnings, object count or missing pixels.
    """
    actual_fields, expected_fields = actual.to_message(), expected.to_message()
    if actual_fields.keys() != expected_fields.keys() or actual.warnings != expected.warnings:
        return np.inf
    errors = [_compute_interval_error(actual_fields["area"], expected_fields["area"])]
    for name, interval in expected_fields.get("signals", {}).items():
        scale = max(map(abs, expected_fields["signals"]["global"].values()))
        errors.append(_compute_interval_error(actual_fields["signals"][name], interval) / scale)
    for name, image in expected_fields.items():
        if isinstance(image, np.ndarray):
            errors.append(compute_image_error(actual_fields[name], image))
    if len(actual.objects or ()) != len(expected.objects or ()):
        return np.inf
    for pair in zip(actual.objects or (), expected.objects or (), strict=True):
        medians = ([value.median for value in item.centroid.values()] for item in pair)
        errors.append(_compute_max_error(*medians))
    if expected.breath:
        errors.append(compute_image_error(actual.breath.tidal_image, expected.breath.tidal_image))
    return float(np.max(errors)) / IMAGE_TOLERANCE


def compute_solver_error(gpu: Gpu, prior_name: PriorName, sample_count: int) -> float:
    """Return the error of the readings that `gpu` simulates for `sample_count` prior samples."""
    shape = sample_count, PRIORS[prior_name].dimension
    latents = np.random.default_rng(2).standard_normal(shape, np.float32)
    actual = GpuSimulator(gpu, prior_name, build_forward_model())(latents)
    expected = LatentSimulator(prior_name, build_forward_model())(latents)
    return _compute_max_error(actual, expected) / READING_TOLERANCE


def _compute_interval_error(actual: dict[str, float], expected: dict[str, float]) -> float:
    return _compute_max_error(list(actual.values()), list(expected.values()))


def _compute_max_error(actual: ArrayLike, expected: ArrayLike) -> float:
    return float(np.abs(np.subtract(actual, expected)).max())
