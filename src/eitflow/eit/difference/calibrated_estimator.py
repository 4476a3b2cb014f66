"""The linear fit of frames against one reference, for one set of usable readings."""

from dataclasses import dataclass, replace

import numpy as np

from eitflow.eit.difference.calibration import CalibrationMethod, calibrate_device
from eitflow.eit.difference.channel_gains import ChannelGainDetector
from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.gain_faults import GainFaultDetector
from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.difference.prior import ChangePrior
from eitflow.eit.difference.residuals import GainChangeDetector, Residuals
from eitflow.eit.quality.conventions import MAX_READING_RATIO
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask


@dataclass(frozen=True)
class FrameFit:
    estimate: LinearEstimate
    pooled_variance: Array
    """(1, pool): `estimate.explained_variance`, pooled into a layout common to all rigs."""
    relative_change: Array
    """(coordinate,): the linear estimate, without `background_factor`."""
    background_factor: float
    """The frame's background divided by the reference's. 1 unless the noise model ignores it."""
    rms_change: float
    """In units of the noise level."""
    rounding_noise: float
    """The noise level that is equivalent to the rounding of the readings."""
    residuals: Residuals
    model: LinearObservationModel
    """Of the usable readings."""
    weighted_change: Array
    """(usable reading,): the frame minus the reference, calibrated and weighted for `model`."""
    z: Array
    """(direction,): `weighted_change` in `model.signal_basis`."""


class CalibratedEstimator:
    """A `LinearObservationModel` of `rig`'s `is_usable` readings, calibrated on `reference`."""

    def __init__(
        self,
        rig: Rig,
        reference: Array,
        is_usable: Mask,
        method: CalibrationMethod,
        prior: ChangePrior,
        gain_responses: Array,
    ) -> None:
        """`gain_responses`, (reading, channel), may have no columns, and are projected out."""
        rig, reference = rig.select_readings(is_usable), reference[is_usable]
        self._is_usable, self._reference, self._prior = is_usable, reference, prior
        expected = rig.compute_readings(prior.reference_transfer)
        calibration = calibrate_device(rig, reference, expected, method)
        # A background change scales the measured reference, which differs slightly from `expected`.
        calibrated_reference = reference / calibration.gains
        factor_columns = [calibrated_reference] if prior.noise_model.ignores_factor else []
        gain_responses = gain_responses[is_usable] / calibration.gains[:, None]
        nuisance = np.column_stack([*factor_columns, calibration.leakage, gain_responses])
        self._model = model = LinearObservationModel(rig, prior, nuisance)

        self._weights = model.weights / calibration.gains
        self._basis = np.vstack([model.signal_basis.T, model.nuisance_basis.T]).astype(np.float32)
        self._estimator, self._pooling = model.estimator, model.pooling
        self._noise_per_rounding_step = float(np.sqrt(np.mean(self._weights**2) / 12))

        self._readings_to_factor = model.readings_to_factor
        self._change_to_factor = (
            self._readings_to_factor @ model.sensitivity @ prior.covariance_root
        )
        self._confounding = (self._estimator.directions @ self._change_to_factor) ** 2

        self.gain_change_detector = GainChangeDetector(
            rig.measure, model.weights * calibrated_reference, self._basis
        )
        self.gain_fault_detector = GainFaultDetector(
            model,
            model.weights * calibrated_reference,
            has_sharp_objects=prior.noise_model.has_sharp_objects,
        )
        self.channel_gain_detector = (
            ChannelGainDetector(model, gain_responses) if gain_responses.any() else None
        )

    def fit_frame(self, readings: Array, noise: float | None, rounding_step: float) -> FrameFit:
        """Fit `readings` at noise level `noise` (None: estimate it).

        `rounding_step` is the step to which the readings were rounded, or zero.
        """
        rounding_noise = rounding_step * self._noise_per_rounding_step
        change = ((readings[self._is_usable] - self._reference) * self._weights).astype(np.float32)
        coordinates = self._basis @ change
        z = coordinates[None, : len(self._estimator.eigenvalues)]
        estimate = self._estimator.estimate_change(z, noise, rounding_noise)
        ignores_factor = self._prior.noise_model.ignores_factor
        factor = self._estimate_background_factor(change, estimate) if ignores_factor else 1.0
        estimate = replace(estimate, change=estimate.change / factor, scale=estimate.scale / factor)
        return FrameFit(
            estimate=estimate,
            pooled_variance=estimate.explained_variance @ self._pooling,
            relative_change=self._prior.covariance_root @ estimate.change[0],
            background_factor=factor,
            rms_change=float(np.linalg.norm(z) / np.sqrt(len(change))),
            rounding_noise=rounding_noise,
            residuals=Residuals(
                values=change - coordinates @ self._basis,
                basis=self._basis,
                is_included=np.ones(len(change), bool),
                degrees_of_freedom=len(change) - len(coordinates),
            ),
            model=self._model,
            weighted_change=change,
            z=z[0],
        )

    def _estimate_background_factor(self, change: Array, estimate: LinearEstimate) -> float:
        """Estimate the frame-to-reference gain from the weighted `change`.

        It is shrunk towards 1 by the variance of the unobserved directions, because objects in
        those directions can also produce a common factor.
        """
        excess = self._readings_to_factor @ change - self._change_to_factor @ estimate.change[0]
        observed_variance = self._confounding @ estimate.explained_variance[0]
        unobserved_variance = np.sum(self._change_to_factor**2) - observed_variance
        uncertainty = 2 * estimate.scale[0] * np.sqrt(max(unobserved_variance, 1e-12))
        factor = 1 + excess * (1 - (uncertainty / max(abs(excess), uncertainty)) ** 2)
        return float(np.clip(factor, 1 / MAX_READING_RATIO, MAX_READING_RATIO))
