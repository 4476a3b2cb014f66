"""The linearized posterior of a frame's change from a reference."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from eitflow.eit.difference.calibrated_estimator import FrameFit
from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.difference.prior import NoiseModel
from eitflow.eit.difference.validation import FrameValidator, check_background_change
from eitflow.eit.difference.validator_cache import get_validator
from eitflow.eit.forward.solver import DEFAULT_CONTACT_IMPEDANCE
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.fit_check import check_linear_fit
from eitflow.eit.gaussian.geometry_error import estimate_position_sd
from eitflow.eit.gaussian.likelihood import MODEL_ERROR, TransferLikelihood
from eitflow.eit.gaussian.linearization import COMMON_FACTOR_SD, Linearization
from eitflow.eit.gaussian.posterior import GaussianFrame, rank_scale
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup

_NOISE_MODEL = NoiseModel(
    ignores_factor=True,
    floor=0.05,
    exponent=0.9,
    tolerated_level=0.02,
    clips_outliers=True,
    ignores_channel_gains=True,
    tolerated_gain_change=0.005,
)
"""Nearly proportional to the readings, so that the weak ones, which see the middle, count."""
_SCALE_DEGREES = 5
_MIN_NOISE_RATIO = 0.12
"""Of the exact likelihood's noise to the field's prior sd: the error of the mesh and the modes."""
_MIN_NOISE = 2e-4
"""The rounding error of the batched solver, relative to a typical reading."""

_linearizations: WeakKeyDictionary[LinearObservationModel, Linearization] = WeakKeyDictionary()
_position_sds: WeakKeyDictionary[FrameValidator, float] = WeakKeyDictionary()


@dataclass(frozen=True)
class FieldPrior:
    """A `ChangePrior` whose coordinates are the coefficients of the modes of `body`."""

    min_rank: ClassVar[int] = 1

    body: GaussianBody

    @property
    def noise_model(self) -> NoiseModel:
        return _NOISE_MODEL._replace(is_round_tank=self.body.source is None)

    @property
    def reference_transfer(self) -> Array:
        return self.body.uniform_fields.transfer

    @property
    def covariance_root(self) -> Array:
        return self.body.identity

    @property
    def cache_key(self) -> Hashable:
        return self

    def compute_sensitivity(self, rig: Rig) -> Array:
        return self.body.uniform_fields.compute_jacobian(rig, self.body.cell_modes)

    def build_pooling_matrix(self, directions: Array) -> Array:
        return np.ones((len(directions), 1), np.float32)


class DifferenceFitter:
    """Fits the frames of `rig` on `body` against the reference of `setup`. Thread-safe."""

    def __init__(self, body: GaussianBody, rig: Rig, setup: Setup) -> None:
        self._body, self._noise = body, setup.noise
        self._validator = get_validator(rig, setup, FieldPrior(body))
        if self._validator not in _position_sds:
            assert setup.reference is not None
            _position_sds[self._validator] = estimate_position_sd(
                body, rig, setup.reference, _NOISE_MODEL
            )
        self.position_sd = _position_sds[self._validator]
        """The sd, in body radii, that the geometry's error adds to an object's coordinates."""

    def fit_frame(self, voltages: Array) -> GaussianFrame:
        """Return the posterior of `voltages`, (reading,), at the prior sd that fits them best."""
        fit, warnings = self._validator.validate_frame(voltages, self._noise)
        warnings += check_background_change(fit.background_factor)
        if (linearization := _linearizations.get(fit.model)) is None:
            linearization = _linearizations[fit.model] = Linearization(fit.model, self._body.modes)
        scale, log_factor = _compute_prior_sd(fit), np.log(_measure_common_factor(fit))
        mean, spread, sparsity = linearization.compute_posterior(fit.estimate, log_factor, scale)
        warnings += check_linear_fit(fit, scale * mean[: len(fit.z)], self._noise)
        return GaussianFrame(
            np.array([mean, spread.sd]),
            rank_scale(scale),
            warnings,
            scale=scale,
            spread=spread,
            sparsity=sparsity,
            create_likelihood=partial(self._create_likelihood, fit),
        )

    def _create_likelihood(self, fit: FrameFit, scale: float) -> TransferLikelihood:
        model, estimate = fit.model, fit.estimate
        noise = max(
            estimate.noise_ratio[0] * estimate.scale[0], _MIN_NOISE_RATIO * scale, _MIN_NOISE
        )
        model_errors = MODEL_ERROR * scale * np.sqrt(model.estimator.eigenvalues)
        sd = np.append(
            np.hypot(noise, model_errors), np.hypot(_MIN_NOISE, COMMON_FACTOR_SD * scale)
        )
        change = fit.z / fit.background_factor
        basis = np.vstack([model.signal_basis.T, model.readings_to_factor])
        return TransferLikelihood(
            self._body,
            model.rig,
            whitening=basis * model.weights / sd[:, None],
            data=np.append(change, _measure_common_factor(fit)) / sd,
            contact_impedances=np.full(model.rig.electrode_count, DEFAULT_CONTACT_IMPEDANCE),
        )


def _compute_prior_sd(fit: FrameFit) -> float:
    """Return the fitted sd of the field, widened where few directions determine it."""
    rank = len(fit.model.estimator.eigenvalues)
    return float(fit.estimate.scale[0]) * (1 + _SCALE_DEGREES / (rank + _SCALE_DEGREES))


def _measure_common_factor(fit: FrameFit) -> float:
    """Return the factor common to all readings that is part of the image, and is not drift."""
    factor = 1 + fit.model.readings_to_factor @ fit.weighted_change
    return max(float(factor / fit.background_factor), 1e-3)
