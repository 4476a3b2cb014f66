"""Evaluation cases for a tank model: a finer mesh, and shapes that are outside its prior."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.eit.tank.raster import TankRasterizer, get_rasterizer
from eitflow.eit.tank.spec import TankSpec
from eitflow.inference.inflation import inflate_samples
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import Result
from eitflow_training.tasks.difference.cases import (
    EvaluationCase,
    InflatedScores,
    measure_fit_error,
)
from eitflow_training.tasks.difference.distributions import sample_log_uniform
from eitflow_training.tasks.difference.rigs import sample_rig
from eitflow_training.tasks.difference.strata import describe_device
from eitflow_training.tasks.difference.task import EVALUATION_GAIN_SD
from eitflow_training.tasks.tank.depth import compute_deep_readings
from eitflow_training.tasks.tank.prior import Polygons, sample_prior
from eitflow_training.tasks.tank.simulation import SimulatedTank

MESH_REFINEMENT = 3
DEEP_PROBABILITY = 0.15
NOISE_RANGE = (5e-4, 0.01)
"""The noise sd of both frame and reference, relative to the median reading."""

_FRAMES_PER_TANK = 100
_FRAMES_PER_DEVICE = 5
_GRID = 64
_SAMPLE_COUNT = 384
_LETTERS = np.array(
    [
        [0, 1, 2, 3, 3 + 1j, 2 + 1j, 1 + 1j, 1 + 2j, 1 + 3j, 3j, 2j, 1j],  # L
        [0, 1, 2, 3, 3 + 1j, 2 + 1j, 2 + 2j, 2 + 3j, 1 + 3j, 1 + 2j, 1 + 1j, 1j],  # T
        [0, 1, 2, 3, 3 + 1j, 3 + 2j, 2 + 2j, 2 + 1j, 1 + 1j, 1 + 2j, 2j, 1j],  # U
        [0, 1, 2, 2 + 1j, 3 + 1j, 3 + 2j, 2 + 2j, 1 + 2j, 1 + 1.5j, 1 + 1j, 1j, 0.5j],  # Z
        [1, 2, 2 + 1j, 3 + 1j, 3 + 2j, 2 + 2j, 2 + 3j, 1 + 3j, 1 + 2j, 2j, 1j, 1 + 1j],  # +
    ],
    np.complex64,
)


def sample_letter_outlines(count: int, rng: Generator) -> Polygons:
    """Sample `count` block letters, whose concave corners no shape of the prior has."""
    outlines: Polygons = _LETTERS[rng.integers(len(_LETTERS), size=count)]
    return outlines


def compute_dice(classes: Array, truth: Array) -> float:
    """Return the Dice coefficient of two class images; an overlap needs the same object class."""
    predicted, actual = np.abs(classes) > 0.5, np.abs(truth) > 0.5
    total = predicted.sum() + actual.sum()
    return float(2 * np.sum(actual & (classes == truth)) / total) if total else 1.0


def iter_evaluation_cases(
    spec: TankSpec, model: Model, frame_count: int, rng: Generator
) -> Iterator[EvaluationCase]:
    """Yield the results of `model` on `frame_count` frames from random tanks and rigs."""
    for start in range(0, frame_count, _FRAMES_PER_TANK):
        tank = SimulatedTank.create_random(spec.electrodes, MESH_REFINEMENT, rng)
        count = min(_FRAMES_PER_TANK, frame_count - start)
        samples = sample_prior(count, rng, sample_letter_outlines)
        transfers = tank.simulate_samples(samples, rng)[0]
        truths = to_image(samples.classify_points(get_pixel_centers(_GRID)), _GRID)
        for first in range(0, count, _FRAMES_PER_DEVICE):
            frames = slice(first, first + _FRAMES_PER_DEVICE)
            with_reference = np.vstack([tank.empty_transfer[None], transfers[frames]])
            yield from _iter_device_cases(spec, model, with_reference, truths[frames], rng)


def _iter_device_cases(
    spec: TankSpec, model: Model, transfers: Array, truths: Array, rng: Generator
) -> Iterator[EvaluationCase]:
    """Measure `transfers`, of which the first is the reference, on one random device."""
    noise_level, is_deep = (
        sample_log_uniform(rng, NOISE_RANGE, 1).item(),
        rng.random() < DEEP_PROBABILITY,
    )
    rig = sample_rig(spec.electrodes, spec.favoured_rigs, rng, spec.devices)
    readings = (
        compute_deep_readings(rig, transfers, rng) if is_deep else rig.compute_readings(transfers)
    )
    noise = rng.normal(0, noise_level * np.median(np.abs(readings[0])), readings.shape)
    reference, *frames = rng.normal(1, EVALUATION_GAIN_SD, rig.reading_count) * readings + noise
    setup = Setup(
        rig=rig, reference=reference, grid=_GRID, samples=_SAMPLE_COUNT, include=("samples",)
    )
    session = model.create_session(setup)
    strata = describe_device(rig, noise_level) | {"tank": "deep" if is_deep else "planar"}
    for frame, truth in zip(frames, truths, strict=True):
        try:
            result = session.sample_posterior(frame)
        except InputError:  # Rarely, objects shield nearly all electrodes of a sparse rig.
            continue
        yield EvaluationCase(
            result,
            np.abs(truth) > 0.5,
            {"dice": [compute_dice(result.median, truth)]},
            strata,
            session.adapter.calibration_group,
            _score_inflated(get_rasterizer(spec.modes, _GRID), result, truth),
            measure_fit_error(session, frame, result),
        )


def _score_inflated(rasterizer: TankRasterizer, result: Result, truth: Array) -> InflatedScores:
    """The loss is the mean negative log probability of the pixels' true classes."""
    assert result.samples is not None
    samples = result.samples

    def rasterize_inflated(inflation: float) -> tuple[Array, Array, Array]:
        # On an ambiguous protocol, every second sample is rotated after its inflation.
        halves = [inflate_samples(samples[start::2], inflation) for start in (0, 1)]
        return rasterizer.compute_class_probabilities(np.vstack(halves))

    def compute_loss(inflation: float) -> float:
        conductive, resistive, _ = rasterize_inflated(inflation)
        background = 1 - conductive - resistive
        probabilities = np.select([truth > 0, truth < 0], [conductive, resistive], background)
        return float(-np.nanmean(np.log(probabilities + 0.5 / len(samples))))

    return InflatedScores(compute_loss, lambda inflation: rasterize_inflated(inflation)[2])
