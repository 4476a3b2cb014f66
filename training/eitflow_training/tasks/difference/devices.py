"""Simulated measurement devices and their errors."""

import numpy as np
from numpy.random import Generator

from eitflow.eit.difference.calibration import label_rows, split_by_pattern
from eitflow.eit.difference.devices import DevicePrior
from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import MeasurementPrior
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.difference.distributions import Range, sample_log_uniform

RELATIVE_NOISE_RANGE = (1e-3, 0.15)
"""Relative to a typical change, as measured errors grow with the change."""
GAIN_ERROR_RANGE = (2e-3, 0.05)
SCALE_ERROR_SD = 0.03
GAIN_DRIFT_RANGE = (1e-4, 3e-3)
"""The sd of the change in each channel's gain since the reference."""
GAIN_FAULT_RANGE = (0.03, 0.8)
"""The magnitude of the change in a faulty channel's log gain."""
FAINT_FACTOR_RANGE = (0.02, 1.0)
OUTLIER_DEGREES_OF_FREEDOM = 3
COMMON_MODE_PROBABILITY = 0.4
"""The probability that a device's common mode leaks into its readings and must be projected out."""
NOISE_POOL_SIZE = 4096
"""Noise is indexed from pools, as new normal samples would cost more than the rest of a batch."""


class MeasurementErrors:
    """Gain and additive errors that obey reciprocity, so that no rig can average them out."""

    def __init__(
        self,
        pairs: GapPairs,
        reference_transfer: Array,
        noise_range: Range,
        additive_error_range: Range,
        devices: DevicePrior,
        faint_probability: float,
        rng: Generator,
    ) -> None:
        def sample_pool(size: int) -> Array:
            return rng.standard_normal((NOISE_POOL_SIZE, size), np.float32)

        def sample_levels(bounds: Range) -> Array:
            return sample_log_uniform(rng, bounds, NOISE_POOL_SIZE)

        self._noise_range = noise_range
        self._white_noise = sample_pool(len(pairs))
        gap_gains = sample_pool(pairs.electrode_count) @ pairs.incidence.T
        gains = gap_gains * sample_levels(GAIN_ERROR_RANGE)
        gains += sample_pool(len(pairs)) * sample_levels(GAIN_ERROR_RANGE) / 2
        self._gains = 1 + gains + SCALE_ERROR_SD * sample_pool(1)
        # Additive errors range from equal on all entries to proportional to each entry.
        entries = np.abs(pairs.project_transfer(reference_transfer)).astype(np.float32)
        profiles = (entries / np.median(entries)) ** -rng.random((NOISE_POOL_SIZE, 1), np.float32)
        self._offsets = sample_pool(len(pairs)) * profiles * sample_levels(additive_error_range)

        # A separate stream leaves the examples of a recipe without these errors unchanged.
        (extra_rng,) = rng.spawn(1)
        for pool in (self._white_noise, self._offsets):
            pool *= _sample_tail_factors(pool.shape, devices.outliers, extra_rng)
        self._gain_changes = _sample_gain_changes(pairs, devices, extra_rng)
        is_faint = extra_rng.random((NOISE_POOL_SIZE, 1)) < faint_probability
        factors = sample_log_uniform(extra_rng, FAINT_FACTOR_RANGE, NOISE_POOL_SIZE)
        self._faint_factors = np.where(is_faint, factors, 1)

    def perturb_changes(self, changes: Array, rng: Generator) -> tuple[Array, Array]:
        """Apply the errors to the relative `changes`, (frame, pair).

        Also return the factors, (frame, 1), by which the changes were made fainter.
        """
        gain_rows, offset_rows = rng.integers(NOISE_POOL_SIZE, size=(2, len(changes)))
        factors = self._faint_factors[gain_rows]
        changes = changes * factors
        sizes = np.abs(changes).mean(axis=1, keepdims=True)
        perturbed = changes * self._gains[gain_rows] + sizes * self._offsets[offset_rows]
        # A gain multiplies the whole reading, which a large object moves far from its reference.
        return perturbed + self._gain_changes[offset_rows] * (1 + perturbed), factors

    def add_white_noise(self, z: Array, reading_count: int, factors: Array, rng: Generator) -> None:
        """Add noise in place to `z`, (frame, direction), the projection of a rig's readings.

        `factors`, (frame, 1), scale the part of the noise that is independent of the change.
        """
        white_noise = self._white_noise[rng.integers(NOISE_POOL_SIZE, size=len(z))]
        typical_change = np.linalg.norm(z, axis=1, keepdims=True) / reading_count**0.5
        relative_sd = typical_change * sample_log_uniform(rng, RELATIVE_NOISE_RANGE, len(z))
        absolute_sd = factors * sample_log_uniform(rng, self._noise_range, len(z))
        z += np.hypot(absolute_sd, relative_sd) * white_noise[:, : z.shape[1]]


def _sample_tail_factors(shape: tuple[int, ...], probability: float, rng: Generator) -> Array:
    """Return factors that turn a row of normal errors into Student's t with `probability`."""
    precisions = rng.chisquare(OUTLIER_DEGREES_OF_FREEDOM, shape) / OUTLIER_DEGREES_OF_FREEDOM
    return np.where(rng.random((shape[0], 1)) < probability, precisions**-0.5, 1).astype(np.float32)


def _sample_gain_changes(pairs: GapPairs, devices: DevicePrior, rng: Generator) -> Array:
    """Return the relative change that drifting and faulty gains cause: (pool row, pair)."""
    shape = NOISE_POOL_SIZE, pairs.electrode_count
    has_drift, has_fault, has_second_fault = (
        rng.random((NOISE_POOL_SIZE, 1)) < probability
        for probability in (devices.gain_drift, devices.gain_fault, 0.5)
    )
    drifts = rng.standard_normal(shape) * _sample_tail_factors(shape, devices.outliers, rng)
    drifts *= has_drift * sample_log_uniform(rng, GAIN_DRIFT_RANGE, NOISE_POOL_SIZE)
    first_gaps = np.eye(shape[1])[rng.integers(shape[1], size=NOISE_POOL_SIZE)]
    faults = has_fault * (first_gaps + has_second_fault * np.roll(first_gaps, 1, axis=1))
    signs = rng.choice([-1, 1], (NOISE_POOL_SIZE, 1))
    faults *= signs * sample_log_uniform(rng, GAIN_FAULT_RANGE, NOISE_POOL_SIZE)
    gain_changes: Array = np.expm1((drifts + faults) @ pairs.incidence.T).astype(np.float32)
    return gain_changes


class SimulatedDevice:
    """A rig, reduced to its linear response to a relative change."""

    def __init__(
        self,
        rig: Rig,
        prior: MeasurementPrior,
        rng: Generator,
        common_mode_probability: float = COMMON_MODE_PROBABILITY,
    ) -> None:
        offsets = rng.standard_t(2, rig.reading_count) * (rng.random() < common_mode_probability)
        nuisance = split_by_pattern(rig, offsets[label_rows(rig.measure)])
        model = LinearObservationModel(rig, prior, nuisance)
        self._estimator, self._pooling = model.estimator, model.pooling
        self._reading_count = rig.reading_count
        self._response = (model.sensitivity.T @ model.signal_basis).astype(np.float32)

    def measure_changes(
        self, changes: Array, errors: MeasurementErrors, rng: Generator
    ) -> tuple[LinearEstimate, Array]:
        """Return a noisy estimate of `changes`, (frame, pair), and its pooled variance."""
        perturbed, factors = errors.perturb_changes(changes, rng)
        z = perturbed @ self._response
        errors.add_white_noise(z, self._reading_count, factors, rng)
        estimate = self._estimator.estimate_change(z)
        return estimate, estimate.explained_variance @ self._pooling
