"""The prior, geometry and features of a tank model."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.prior import TANK_NOISE_MODEL, MeasurementPrior
from eitflow.eit.tank.disk_comparison import DISK_RESPONSE_KEY
from eitflow.eit.tank.features import CanonicalFeatureExtractor
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.model import compute_tank_distance
from eitflow.eit.tank.spec import BACKGROUND_DRIFT_SD, TankSpec
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow_training.tasks.difference.cases import EvaluationCase
from eitflow_training.tasks.difference.devices import SimulatedDevice
from eitflow_training.tasks.difference.rigs import sample_rig
from eitflow_training.tasks.difference.task import (
    DeviceSampler,
    DifferenceSettings,
    DifferenceTask,
    ExampleEncoder,
)
from eitflow_training.tasks.difference.whitening import fit_whitening
from eitflow_training.tasks.tank.depth import DeepTank, sample_deep_tank
from eitflow_training.tasks.tank.disk_response import compute_disk_response
from eitflow_training.tasks.tank.prior import sample_prior
from eitflow_training.tasks.tank.scoring import iter_evaluation_cases
from eitflow_training.tasks.tank.simulation import SimulatedTank, compute_nominal_transfer

_TANK_COUNT = 24
_DEEP_TANK_COUNT = 32


class TankTask(DifferenceTask):
    def __init__(self, spec: TankSpec) -> None:
        settings = DifferenceSettings(
            electrode_count=spec.electrodes,
            device_count=spec.protocols,
            noise_model=spec.adapt_noise_model(TANK_NOISE_MODEL),
            devices=spec.devices,
            faint_probability=spec.tanks.faint,
            noise_range=(1e-4, 0.05),
            additive_error_range=(1e-3, 0.05),
            image_jitter=0.08,
            chunk_size=128,
            max_simulations_for_constants=20_000,
        )
        super().__init__(settings)
        self._spec = spec
        self._harmonics = get_harmonics(spec.modes)

    def calibrate_model(self, model: Model, frame_count: int, rng: Generator) -> None:
        constants = model.constants
        constants[DISK_RESPONSE_KEY] = compute_disk_response(self._pairs, constants["colouring"])
        super().calibrate_model(model, frame_count, rng)

    @property
    def _mode_count(self) -> int:
        return len(self._harmonics)

    @cached_property
    def _nominal_transfer(self) -> Array:
        return compute_nominal_transfer(self._spec.electrodes)

    @cached_property
    def _tanks(self) -> list[tuple[SimulatedTank, Array]]:
        """The regular tanks, each with its projection onto the image basis, (element, mode)."""
        rng, spec = np.random.default_rng(0), self._spec
        tanks = [
            SimulatedTank.create_random(spec.electrodes, spec.mesh_refinement, rng)
            for _ in range(_TANK_COUNT)
        ]
        return [(tank, self._compute_projection(tank)) for tank in tanks]

    @cached_property
    def _irregular_tanks(self) -> list[tuple[SimulatedTank, Array]]:
        rng, spec = np.random.default_rng(1), self._spec
        tanks = [
            SimulatedTank.create_irregular(spec.electrodes, spec.mesh_refinement, rng)
            for _ in range(_TANK_COUNT)
        ]
        return [(tank, self._compute_projection(tank)) for tank in tanks]

    @cached_property
    def _deep_tanks(self) -> list[DeepTank]:
        rng = np.random.default_rng(2)
        return [sample_deep_tank(self._nominal_transfer, rng) for _ in range(_DEEP_TANK_COUNT)]

    def _compute_projection(self, tank: SimulatedTank) -> Array:
        weighted: Array = self._harmonics.evaluate_modes(tank.mesh.centroids) * tank.area_weights
        return weighted.T.astype(np.float32)

    def _simulate_chunk(self, count: int, rng: Generator) -> Arrays:
        prior = self._spec.tanks
        is_irregular, is_deep = (p and rng.random() < p for p in (prior.irregular, prior.deep))
        tanks = self._irregular_tanks if is_irregular else self._tanks
        tank, projection = tanks[rng.integers(_TANK_COUNT)]
        transfers, classes = tank.simulate_samples(sample_prior(count, rng), rng)
        # Calibration divides by anything between this tank's readings and the nominal tank's,
        # or by this tank's if they differ widely.
        project = self._pairs.project_transfer
        actual, nominal = project(tank.empty_transfer), project(self._nominal_transfer)
        divisor = actual if is_irregular else actual + rng.random((count, 1)) * (nominal - actual)
        changes = project(transfers - tank.empty_transfer) / divisor
        is_recognized = False
        if is_deep:
            operator, is_recognized = self._deep_tanks[rng.integers(_DEEP_TANK_COUNT)]
            changes = changes @ operator
        depth_features = (
            {"depth_features": np.full((count, 1), is_recognized)} if prior.deep else {}
        )
        return depth_features | {
            "changes": changes.astype(np.float16),
            "images": (classes @ projection).astype(np.float16),
        }

    def _decode_rows(self, rows: Arrays) -> Arrays:
        return {name: array.astype(np.float32) for name, array in rows.items()}

    def _compute_distances(self, changes: Array, change_sd: Array, rng: Generator) -> Array:
        drift_factors = rng.lognormal(0, BACKGROUND_DRIFT_SD, len(changes))
        return compute_tank_distance(changes, drift_factors, change_sd)

    def _fit_prior_constants(self, changes: Array, rng: Generator) -> Arrays:
        symmetries = self._pairs.permute_pairs(self._pairs.list_gap_symmetries())
        whitening = fit_whitening(changes, self._spec.components, symmetries)
        return whitening | {"uniform": self._nominal_transfer}

    def _create_device_sampler(
        self, prior: MeasurementPrior, device_count: int, rng: Generator
    ) -> DeviceSampler:
        spec = self._spec
        devices: list[SimulatedDevice] = []
        while len(devices) < device_count:
            with suppress(InputError):  # a symmetric protocol on few electrodes is uninformative
                rig = sample_rig(spec.electrodes, spec.favoured_rigs, rng, spec.devices)
                devices.append(SimulatedDevice(rig, prior, rng))
        return lambda batch_rng: devices[batch_rng.integers(device_count)]

    def _create_encoder(self, prior: MeasurementPrior) -> ExampleEncoder:
        extractor = CanonicalFeatureExtractor(self._pairs, prior.components)

        def encode_examples(
            estimate: LinearEstimate, pooled_variance: Array, rows: Arrays
        ) -> tuple[Array, Array]:
            features, symmetry = extractor.extract_features(estimate, pooled_variance)
            # Apply the inverse symmetry to the images. A mirrored rotation is its own inverse.
            is_mirrored = symmetry.is_mirrored
            angle = np.where(is_mirrored, symmetry.angle, -symmetry.angle)
            images = self._harmonics.transform_coefficients(rows["images"], angle, is_mirrored)
            if "depth_features" in rows:
                features = np.hstack([features, rows["depth_features"]])
            return features, images

        return encode_examples

    def _fit_image_transform(self, features: Array, images: Array) -> Arrays:
        return {"image_sd": images.std(axis=0)}

    def _create_image_transform(self, constants: Arrays) -> Callable[[Array], Array]:
        return lambda images: images / constants["image_sd"]

    def _iter_evaluation_cases(
        self, model: Model, frame_count: int, rng: Generator
    ) -> Iterator[EvaluationCase]:
        return iter_evaluation_cases(self._spec, model, frame_count, rng)
