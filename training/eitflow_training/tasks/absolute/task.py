"""The training task of an absolute model."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.absolute import star
from eitflow.eit.absolute.features import (
    ELECTRODE_COUNT,
    SYMMETRIES,
    AbsoluteFeatureExtractor,
    to_canonical_readings,
)
from eitflow.eit.absolute.forward import (
    FINE_REFINEMENT,
    add_noise,
    build_forward_model,
    compute_uniform_readings,
)
from eitflow.eit.absolute.gpu import create_simulator
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import AbsoluteSpec
from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.inference.prior_predictive import PERCENTILES, compute_distance
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.gpu import find_gpu
from eitflow_training.task import ExampleGenerator
from eitflow_training.tasks.absolute.gradients import add_noise_with_gradients, simulate_gradients
from eitflow_training.tasks.absolute.scoring import calibrate_area, score_absolute_model


class AbsoluteTask:
    def __init__(self, spec: AbsoluteSpec) -> None:
        self._spec = spec
        self._simulator = create_simulator(find_gpu(), spec.prior, build_forward_model())

    def simulate(self, count: int, rng: Generator) -> Arrays:
        latents = rng.standard_normal((count, PRIORS[self._spec.prior].dimension), np.float32)
        simulations = {"latents": latents, "readings": self._simulator(latents)}
        return simulations | (simulate_gradients(latents, rng) if self._spec.gradients else {})

    def fit_constants(self, simulations: Arrays, rng: Generator) -> Arrays:
        transforms = self._fit_latent_transforms(simulations)
        uniform_readings = compute_uniform_readings(FINE_REFINEMENT)
        voltages = add_noise(simulations["readings"], rng).astype(np.float64)
        canonical, _ = to_canonical_readings(voltages - uniform_readings, len(transforms))
        variances, axes = np.linalg.eigh(np.cov(canonical, rowvar=False))
        mean, sd = voltages.mean(axis=0), voltages.std(axis=0)
        extractor = AbsoluteFeatureExtractor(
            uniform_readings=uniform_readings,
            center=canonical.mean(axis=0),
            projection=(axes / np.sqrt(variances))[:, ::-1][:, : self._spec.components],
            latent_transforms=transforms,
            reading_mean=mean,
            reading_sd=sd,
            distance_quantiles=np.percentile(compute_distance(voltages, mean, sd), PERCENTILES),
        )
        return {name: array.astype(np.float32) for name, array in extractor.to_constants().items()}

    def _fit_latent_transforms(self, simulations: Arrays) -> Array:
        """Return the matrix that maps latents to the flow's coordinates, for each symmetry."""
        if self._spec.symmetries:
            matrices = [
                star.build_symmetry_matrix(2 * np.pi * shift / ELECTRODE_COUNT, sign)
                for shift, sign in SYMMETRIES
            ]
            return np.array(matrices)[:, star.FLOW_ORDER]
        latents, readings = simulations["latents"], simulations["readings"]
        if self._spec.prior == "star":
            return np.eye(latents.shape[1])[None]
        # Order a field's directions by how strongly the readings respond to them.
        if self._spec.gradients:
            gradients = simulations["gradients"][:, 0].astype(np.float64)
            return np.linalg.svd(gradients.T @ gradients).U.T[None]
        response = np.linalg.lstsq(latents, readings - readings.mean(axis=0))[0]
        return np.linalg.svd(response).U.T[None]

    def create_example_generator(self, constants: Arrays) -> ExampleGenerator:
        extractor = AbsoluteFeatureExtractor.from_constants(constants)

        def generate_examples(rows: Arrays, rng: Generator) -> tuple[Array, ...]:
            if self._spec.gradients:
                voltages, *gradients = add_noise_with_gradients(rows, rng)
            else:
                voltages, gradients = add_noise(rows["readings"], rng), []
            features, symmetries = extractor.extract_features(voltages)
            vectors = np.stack([rows["latents"], *gradients])
            for index, transform in enumerate(extractor.latent_transforms):
                vectors[:, symmetries == index] = vectors[:, symmetries == index] @ transform.T
            return features, *vectors

        return generate_examples

    def calibrate_model(self, model: Model, frame_count: int, rng: Generator) -> None:
        constants = model.constants
        constants |= IntervalCalibration().to_constants()
        constants |= calibrate_area(self._spec.prior, model, frame_count, rng).to_constants()

    def score_model(
        self, model: Model, frame_count: int, rng: Generator, plot_path: Path | None
    ) -> dict[str, float]:
        return score_absolute_model(self._spec.prior, model, frame_count, rng, plot_path)
