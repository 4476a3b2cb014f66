"""The training task of a difference model, without the prior, geometry and features of its kind."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.difference.devices import DevicePrior
from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.fit_check import RESPONSE_KEY
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import MeasurementPrior, NoiseModel
from eitflow.inference.prior_predictive import PERCENTILES
from eitflow.runtime.arrays import Array, Arrays
from eitflow_training.calibration_metrics import CalibrationMetrics
from eitflow_training.progress import track_progress
from eitflow_training.simulate import concatenate_rows, select_rows
from eitflow_training.task import ExampleGenerator
from eitflow_training.tasks.difference.cases import EvaluationCase, calibrate_intervals
from eitflow_training.tasks.difference.devices import (
    NOISE_POOL_SIZE,
    MeasurementErrors,
    SimulatedDevice,
)
from eitflow_training.tasks.difference.distributions import Range
from eitflow_training.tasks.difference.response import fit_response

EVALUATION_GAIN_SD = 0.02
"""The sd of each reading's gain in evaluation. A frame and its reference share their gains."""

_EXAMPLES_PER_DEVICE = 128
_DEVICES_FOR_CONSTANTS = 16
_RESPONSE_SIMULATION_COUNT = 4096

DeviceSampler = Callable[[Generator], SimulatedDevice]
ExampleEncoder = Callable[[LinearEstimate, Array, Arrays], tuple[Array, Array]]
"""Maps an estimate, its pooled variance and its simulations to features and image coefficients."""


@dataclass(frozen=True, kw_only=True)
class DifferenceSettings:
    electrode_count: int
    device_count: int
    noise_model: NoiseModel
    devices: DevicePrior
    faint_probability: float = 0
    noise_range: Range
    """The sd of white noise, relative to a typical reading."""
    additive_error_range: Range
    """Relative to the mean absolute change."""
    image_jitter: float
    """The norm of the noise added to each image, without which no change has infinite density."""
    min_feature_sd: float = 0
    chunk_size: int
    """The number of consecutive simulations that share a geometry."""
    max_simulations_for_constants: int


class DifferenceTask(ABC):
    """Simulations hold the noise-free relative `changes`, (sample, pair), and their `images`,
    (sample, mode). Each batch measures them again with random devices and errors.
    """

    def __init__(self, settings: DifferenceSettings) -> None:
        self._settings = settings
        self._pairs = GapPairs(settings.electrode_count)

    def simulate(self, count: int, rng: Generator) -> Arrays:
        size = self._settings.chunk_size
        counts = (min(size, count - start) for start in range(0, count, size))
        return concatenate_rows([self._simulate_chunk(chunk_count, rng) for chunk_count in counts])

    def fit_constants(self, simulations: Arrays, rng: Generator) -> Arrays:
        rows = select_rows(simulations, slice(self._settings.max_simulations_for_constants))
        changes = self._decode_rows(rows)["changes"]
        change_sd = np.sqrt(np.mean(changes**2, axis=0))
        distances = self._compute_distances(changes, change_sd, rng)
        constants = self._fit_prior_constants(changes, rng) | {
            "change_sd": change_sd,
            "radius_quantiles": np.percentile(distances, PERCENTILES),
        }
        features, images = self._create_raw_generator(constants, _DEVICES_FOR_CONSTANTS)(rows, rng)
        constants["feature_mean"] = features.mean(axis=0)
        constants["feature_sd"] = np.maximum(features.std(axis=0), self._settings.min_feature_sd)
        return constants | self._fit_image_transform(features, images)

    def create_example_generator(self, constants: Arrays) -> ExampleGenerator:
        generate_raw_examples = self._create_raw_generator(constants, self._settings.device_count)
        transform_images = self._create_image_transform(constants)

        def generate_examples(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
            features, images = generate_raw_examples(rows, rng)
            features = (features - constants["feature_mean"]) / constants["feature_sd"]
            return features, transform_images(images)

        return generate_examples

    def score_model(
        self, model: Model, frame_count: int, rng: Generator, plot_path: Path | None
    ) -> dict[str, float]:
        metrics, scores = CalibrationMetrics(), defaultdict[str, list[float]](list)
        cases = self._iter_evaluation_cases(model, frame_count, rng)
        for case in track_progress(cases, "evaluate", frame_count):
            coverages = {
                name: float(np.mean(values))
                for name, values in case.scores.items()
                if name.endswith("coverage_90")
            }
            metrics.add_result(case.result, case.true_inclusion, case.strata, coverages)
            for name, values in case.scores.items():
                scores[name] += values
        if plot_path:
            metrics.save_plot(model.manifest.name, plot_path)
        means = {name: float(np.mean(values)) for name, values in scores.items()}
        return metrics.compute_scores() | means

    def calibrate_model(self, model: Model, frame_count: int, rng: Generator) -> None:
        constants = model.constants
        rows = self._decode_rows(self.simulate(_RESPONSE_SIMULATION_COUNT, rng))
        constants[RESPONSE_KEY] = fit_response(
            rows["images"], rows["changes"], constants["colouring"]
        )
        cases = self._iter_evaluation_cases(model, frame_count, rng)
        calibrate_intervals(constants, track_progress(cases, "calibrate", frame_count))

    def _create_raw_generator(self, constants: Arrays, device_count: int) -> ExampleGenerator:
        """Create a generator of features and images that are not yet standardized."""
        rng, settings = np.random.default_rng(0), self._settings
        prior = MeasurementPrior.from_constants(constants, self._pairs, settings.noise_model)
        sample_device = self._create_device_sampler(prior, device_count, rng)
        encode_examples = self._create_encoder(prior)
        errors = MeasurementErrors(
            self._pairs,
            prior.reference_transfer,
            settings.noise_range,
            settings.additive_error_range,
            settings.devices,
            settings.faint_probability,
            rng,
        )
        jitter_sd = settings.image_jitter / np.sqrt(self._mode_count)
        jitters = rng.normal(0, jitter_sd, (NOISE_POOL_SIZE, self._mode_count)).astype(np.float32)

        def measure_group(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
            estimate, variance = sample_device(rng).measure_changes(rows["changes"], errors, rng)
            features, images = encode_examples(estimate, variance, rows)
            return features, images + jitters[rng.integers(NOISE_POOL_SIZE, size=len(images))]

        def generate_examples(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
            rows, count = self._decode_rows(rows), len(rows["images"])
            groups = np.array_split(np.arange(count), math.ceil(count / _EXAMPLES_PER_DEVICE))
            examples = [measure_group(select_rows(rows, group), rng) for group in groups]
            features, images = zip(*examples, strict=True)
            return np.vstack(features), np.vstack(images)

        return generate_examples

    @property
    @abstractmethod
    def _mode_count(self) -> int: ...

    @abstractmethod
    def _simulate_chunk(self, count: int, rng: Generator) -> Arrays:
        """Simulate `count` prior samples on one random geometry."""

    @abstractmethod
    def _decode_rows(self, rows: Arrays) -> Arrays:
        """Convert the stored float16 `changes` and `images` of `rows` to float32, at full scale."""

    @abstractmethod
    def _compute_distances(self, changes: Array, change_sd: Array, rng: Generator) -> Array:
        """Return the prior predictive distance of each row of `changes`."""

    @abstractmethod
    def _fit_prior_constants(self, changes: Array, rng: Generator) -> Arrays:
        """Return the constants of the `MeasurementPrior`, and those of the image basis."""

    @abstractmethod
    def _create_device_sampler(
        self, prior: MeasurementPrior, device_count: int, rng: Generator
    ) -> DeviceSampler:
        """Create `device_count` random devices, and return a function that selects one."""

    @abstractmethod
    def _create_encoder(self, prior: MeasurementPrior) -> ExampleEncoder: ...

    @abstractmethod
    def _fit_image_transform(self, features: Array, images: Array) -> Arrays:
        """Return the constants that map `images`, (example, mode), to the flow's coordinates."""

    @abstractmethod
    def _create_image_transform(self, constants: Arrays) -> Callable[[Array], Array]: ...

    @abstractmethod
    def _iter_evaluation_cases(
        self, model: Model, frame_count: int, rng: Generator
    ) -> Iterator[EvaluationCase]: ...
