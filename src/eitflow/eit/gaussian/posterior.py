"""A frame's Gaussian posterior.

An image's parameters are the coefficients of the prior's modes, followed by a uniform offset. The
latents have a standard normal prior, and lie along the principal axes of the posterior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import erf

from eitflow.eit.gaussian.likelihood import TransferLikelihood
from eitflow.eit.imaging.frame import FrameFeatures
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Radius

_SPARSE_SPREAD_FACTOR = 0.28
_SPARSE_CONTRAST_ERROR = 0.4


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """The map from latents to parameters, which frames with the same usable readings share."""

    transform: Array
    """(latent, parameter), at scale 1."""


@dataclass(frozen=True, eq=False)
class PosteriorSpread:
    """The posterior's covariance at scale 1, which frames with the same noise ratio share."""

    axes: PrincipalAxes
    sd: Array
    """(latent,)"""


@dataclass(frozen=True, kw_only=True)
class GaussianFrame(FrameFeatures):
    """`features` holds the latents' mean and sd, (2, latent), and `scale` the field's prior sd."""

    spread: PosteriorSpread
    create_likelihood: Callable[[float], TransferLikelihood]
    """Takes the field's prior sd, on which the model error depends."""
    log_background: float = 0.0
    """The prior mean of the uniform offset."""
    sparsity: float = 0.0
    """The weight of the sparse prior in the mean, from 0 to 1."""

    @property
    def spread_factor(self) -> float:
        """Scales `spread` in the pixels' intervals: a sparse image errs mostly at its objects."""
        return sqrt(1 - self.sparsity * (1 - _SPARSE_SPREAD_FACTOR**2))

    @property
    def contrast_error(self) -> float:
        """The sd of a factor on the mean image, which stands for those errors."""
        return _SPARSE_CONTRAST_ERROR * sqrt(self.sparsity)

    def sample_parameters(self, noise: Array, contrast_noise: Array) -> Array:
        """Map standard normal `noise`, (sample, latent) and (sample, 1), to parameters."""
        mean, sd = self.features
        factors = 1 + self.contrast_error * contrast_noise
        return self.decode_latents(factors * mean + self.spread_factor * sd * noise)

    def decode_latents(self, latents: Array) -> Array:
        """Map `latents` to parameters: (..., latent) -> (..., parameter)."""
        parameters: Array = np.float32(self.scale) * latents @ self.spread.axes.transform
        parameters[..., -1] += self.log_background
        return parameters


def rank_scale(scale: float) -> Radius:
    """Rank the field's fitted sd, `scale`, in a standard half-normal distribution."""
    return Radius(value=scale, percentile=float(100 * erf(scale / np.sqrt(2))))
