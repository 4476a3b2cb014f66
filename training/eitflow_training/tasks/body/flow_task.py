"""What the training of all bodies shares: devices, features and the axes of the flow."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.random import Generator
from scipy import linalg

from eitflow.eit.body.features import extract_normalized_features
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.prior import MeasurementPrior, NoiseModel
from eitflow.inference.prior_predictive import compute_distance
from eitflow.rigs import DifferentialTransform, resolve_rig
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow_training.tasks.difference.devices import SimulatedDevice
from eitflow_training.tasks.difference.rigs import sample_rig
from eitflow_training.tasks.difference.task import (
    DeviceSampler,
    DifferenceSettings,
    DifferenceTask,
    ExampleEncoder,
)
from eitflow_training.tasks.difference.whitening import fit_whitening

_STANDARD_RIG_PROBABILITY = 0.6
_UNIT_CHANGE = 0.2
"""The relative change at a scale of 1, chosen to suit the estimator's range of noise levels."""


class BodyFlowTask(DifferenceTask):
    def __init__(self, spec: BodySpec, noise_model: NoiseModel, chunk_size: int) -> None:
        settings = DifferenceSettings(
            electrode_count=spec.electrodes,
            device_count=spec.protocols,
            noise_model=spec.adapt_noise_model(noise_model),
            devices=spec.devices,
            noise_range=spec.errors.noise,
            additive_error_range=(2e-3, 0.2),  # a living body moves during a frame
            image_jitter=0.02,
            min_feature_sd=1e-2,
            chunk_size=chunk_size,
            max_simulations_for_constants=30_000,
        )
        super().__init__(settings)
        self._spec = spec

    @property
    def _mode_count(self) -> int:
        return len(self._modes)

    @property
    @abstractmethod
    def _modes(self) -> Array:
        """The image basis, (mode, ...)."""

    def _fit_whitening(self, changes: Array) -> Arrays:
        sizes = np.sqrt(np.mean(changes**2, axis=1))
        directions = _UNIT_CHANGE * changes[sizes > 0] / sizes[sizes > 0, None]
        return fit_whitening(directions, len(self._pairs), np.arange(len(self._pairs))[None])

    def _decode_rows(self, rows: Arrays) -> Arrays:
        scaled = {name: rows[name] * rows["amplitudes"] for name in ("changes", "images")}
        return scaled | {"rotations": rows["turns"]}

    def _compute_distances(self, changes: Array, change_sd: Array, rng: Generator) -> Array:
        return compute_distance(changes, np.zeros(1), change_sd)

    def _create_device_sampler(
        self, prior: MeasurementPrior, device_count: int, rng: Generator
    ) -> DeviceSampler:
        presets = self._spec.favoured_rigs
        rigs = [build_ring_rig("adjacent", self._spec.electrodes)]
        rigs += [DifferentialTransform(resolve_rig(name)).rig for name in presets]
        standard = [SimulatedDevice(rig, prior, rng, common_mode_probability=0) for rig in rigs]
        others: list[SimulatedDevice] = []
        while len(others) < device_count:
            with suppress(InputError):  # with few electrodes, some protocols are uninformative
                rig = sample_rig(self._spec.electrodes, presets, rng, self._spec.devices)
                others.append(SimulatedDevice(rig, prior, rng))

        def sample_device(rng: Generator) -> SimulatedDevice:
            index = int(rng.random() / _STANDARD_RIG_PROBABILITY * len(standard))
            return standard[index] if index < len(standard) else others[rng.integers(device_count)]

        return sample_device

    def _create_encoder(self, prior: MeasurementPrior) -> ExampleEncoder:
        def encode_examples(
            estimate: LinearEstimate, pooled_variance: Array, rows: Arrays
        ) -> tuple[Array, Array]:
            features, scales = extract_normalized_features(
                estimate, pooled_variance, prior.components, rows["rotations"]
            )
            return features, rows["images"] / scales[:, None]

        return encode_examples

    def _fit_image_transform(self, features: Array, images: Array) -> Arrays:
        return {"from_flow": _fit_flow_axes(features, images)}

    def _create_image_transform(self, constants: Arrays) -> Callable[[Array], Array]:
        to_flow = np.linalg.inv(constants["from_flow"])
        return lambda images: images @ to_flow


def _fit_flow_axes(features: Array, images: Array) -> Array:
    """Return axes, (dimension, mode), that decorrelate both `images` and a linear fit's residuals.

    A posterior is nearly uncorrelated along them, so that a diagonal head suffices.
    """
    sizes = np.linalg.norm(images, axis=1, keepdims=True)
    weights = 1 / np.maximum(sizes / np.median(sizes), 1).astype(np.float64)
    design, images = weights * np.column_stack([features, np.ones(len(features))]), weights * images
    residuals = images - design @ np.linalg.lstsq(design, images, rcond=1e-6)[0]
    axes = linalg.eigh(residuals.T @ residuals / len(images), images.T @ images / len(images))[1]
    return np.linalg.inv(axes).astype(np.float32)
