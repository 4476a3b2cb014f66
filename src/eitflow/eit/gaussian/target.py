"""The exact posterior of a frame, as the target of MCMC."""

from dataclasses import replace

import numpy as np

from eitflow.eit.gaussian.posterior import GaussianFrame
from eitflow.inference.laplace import create_laplace_target, find_mode
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array

_MAX_SCALE_UPDATE_COUNT = 3
_SCALE_TOLERANCE = 0.1


class LatentLikelihood:
    """The likelihood of `frame` as a function of its latents."""

    def __init__(self, frame: GaussianFrame) -> None:
        self._frame = frame
        self.likelihood = frame.create_likelihood(frame.scale)

    def compute_log_likelihood(self, latents: Array) -> Array:
        return self.likelihood.compute_log_likelihood(self._frame.decode_latents(latents))

    def linearize_residuals(self, latents: Array) -> tuple[Array, Array]:
        frame = self._frame
        residuals, jacobian = self.likelihood.linearize_residuals(frame.decode_latents(latents))
        return residuals, frame.scale * jacobian @ frame.spread.axes.transform.T


def fit_scale_at_mode(frame: GaussianFrame) -> GaussianFrame:
    """Return `frame` with the prior sd that maximizes the evidence at the nonlinear mode.

    The linearized fit overestimates it, because it explains nonlinear effects with artifacts.
    """
    for _ in range(_MAX_SCALE_UPDATE_COUNT):
        mode, precision = find_mode(LatentLikelihood(frame), frame.features[0])
        explained_variance = len(mode) - np.trace(np.linalg.inv(precision))
        ratio = float(np.clip(np.sqrt(mode @ mode / explained_variance), 0.5, 2))
        features = np.array([mode / ratio, frame.features[1]])
        frame = replace(frame, scale=frame.scale * ratio, features=features)
        if abs(ratio - 1) < _SCALE_TOLERANCE:
            break
    return frame


def create_frame_target(frame: GaussianFrame) -> TargetDistribution:
    """Return the posterior of the latents of `frame`, with its Laplace approximation as proposal.

    Convergence is judged at the cells where the image is lowest and highest.
    """
    model, mean = LatentLikelihood(frame), frame.features[0]
    cell_modes = model.likelihood.body.cell_modes
    image = cell_modes @ frame.decode_latents(mean)[:-1]
    extremes = cell_modes[[image.argmin(), image.argmax()]]
    monitors = frame.spread.axes.transform[:, :-1] @ extremes.T
    return create_laplace_target(model, mean, lambda latents: latents @ monitors)
