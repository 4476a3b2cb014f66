"""The posterior's axes and spread for one set of usable readings, which its frames share."""

from functools import lru_cache, partial

import numpy as np

from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.gaussian.likelihood import MODEL_ERROR
from eitflow.eit.gaussian.posterior import PosteriorSpread, PrincipalAxes
from eitflow.eit.gaussian.prior import MaternModes
from eitflow.eit.gaussian.reweighting import ReweightedEstimator
from eitflow.runtime.arrays import Array

COMMON_FACTOR_SD = 0.05
"""Relative to the field's prior sd."""
_OFFSET_SD = 0.05
"""Of a uniform change, relative to the field's prior sd."""
_NOISE_RATIO_STEP = 0.2
"""The log noise ratio is rounded to this step, which changes a pixel's sd by about 1%."""
_SPREAD_CACHE_SIZE = 12


class Linearization:
    """The latents are the measured directions, the unmeasured ones, and the common log factor.

    Each direction has the uniform offset that cancels its effect on the common factor.
    """

    def __init__(self, model: LinearObservationModel, modes: MaternModes) -> None:
        self._eigenvalues = model.estimator.eigenvalues
        self._directions = directions = model.estimator.directions
        complement = np.linalg.qr(directions.T, mode="complete").Q.T[len(directions) :]
        self._rotation = rotation = np.vstack([directions, complement])
        offsets = model.readings_to_factor @ model.sensitivity
        transform = np.block(
            [[rotation, (rotation @ offsets)[:, None]], [np.zeros(len(rotation)), -1]]
        )
        self._axes = PrincipalAxes(transform.astype(np.float32))
        self._estimator = ReweightedEstimator(modes, directions[::-1])
        self._get_spread = lru_cache(_SPREAD_CACHE_SIZE)(
            partial(_compute_spread, self._axes, self._eigenvalues)
        )

    def compute_posterior(
        self, estimate: LinearEstimate, log_factor: float, scale: float
    ) -> tuple[Array, PosteriorSpread, float]:
        """Return the latents' mean and spread, and the sparsity, if the field's sd is `scale`.

        `log_factor` is that of the part of the change that is common to all readings.
        """
        ratio, change = float(estimate.noise_ratio[0]), estimate.change[0] / estimate.scale[0]
        gains = np.sqrt(self._eigenvalues) / ratio
        # Undoing the shrinkage recovers the measurements, with their outliers clipped.
        data = (gains + 1 / gains) * (self._directions @ change)
        change, sparsity = self._estimator.reweight_estimate(change, gains[::-1], data[::-1])
        spread = self._get_spread(round(np.log(ratio) / _NOISE_RATIO_STEP))
        mean = np.append(estimate.scale[0] * (self._rotation @ change), np.float32(log_factor))
        mean /= scale
        mean[:-1] += _compute_offset_update(self._axes.transform[:, -1], mean, spread.sd)
        return mean, spread, sparsity


def _compute_spread(axes: PrincipalAxes, eigenvalues: Array, ratio_index: int) -> PosteriorSpread:
    explained = eigenvalues / (eigenvalues + np.exp(2 * _NOISE_RATIO_STEP * ratio_index))
    sd = np.ones(len(axes.transform), np.float32)
    # The model error widens the intervals, but must not bias the image of accurate readings.
    sd[: len(explained)], sd[-1] = np.sqrt(1 - explained / (1 + MODEL_ERROR**2)), COMMON_FACTOR_SD
    return PosteriorSpread(axes, sd)


def _compute_offset_update(offsets: Array, mean: Array, sd: Array) -> Array:
    """Return the Kalman update of the field's latents that moves the uniform offset towards zero.

    An object in the middle changes all readings alike, and is likelier than a uniform change.
    `offsets`, `mean` and `sd` are (latent,).
    """
    covariances = (sd**2 * offsets)[:-1]
    update: Array = -covariances * (offsets @ mean) / (covariances @ offsets[:-1] + _OFFSET_SD**2)
    return update
