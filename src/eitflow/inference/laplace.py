"""The Laplace approximation of a posterior with a N(0, I) prior, as the proposal of MCMC."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from eitflow.inference.engines.gaussian import GaussianEngine
from eitflow.inference.mcmc.chains import compute_half_squared_norm
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.target import SLOW_SOLVER_CHAIN_COUNT, TargetDistribution
from eitflow.runtime.arrays import Array

_MAX_STEP_COUNT = 8
_STEP_LENGTHS = np.array([0, 1, 0.5, 0.25, 0.1, 0.03])
_MIN_IMPROVEMENT = 0.5
"""In log density. A smaller step is within one posterior standard deviation."""


class LeastSquaresLikelihood(Protocol):
    """A log likelihood of −|residuals|² / 2."""

    def compute_log_likelihood(self, latents: Array) -> Array:
        """(sample, latent) -> (sample,)"""

    def linearize_residuals(self, latents: Array) -> tuple[Array, Array]:
        """Map (latent,) to the residuals, (value,), and their Jacobian, (value, latent)."""


def find_mode(likelihood: LeastSquaresLikelihood, start: Array) -> tuple[Array, Array]:
    """Run Gauss–Newton with a line search from `start`; return the mode and the precision."""
    x = start
    for _ in range(_MAX_STEP_COUNT):
        residuals, jacobian = likelihood.linearize_residuals(x)
        precision = jacobian.T @ jacobian + np.eye(len(x))
        step = -np.linalg.solve(precision, residuals @ jacobian + x)
        candidates = (x + _STEP_LENGTHS[:, None] * step).astype(np.float32)
        log_densities = likelihood.compute_log_likelihood(candidates)
        log_densities -= compute_half_squared_norm(candidates)
        best = np.nanargmax(log_densities)
        x = candidates[best]
        if log_densities[best] - log_densities[0] < _MIN_IMPROVEMENT:
            break
    return x, precision


def create_laplace_target(
    likelihood: LeastSquaresLikelihood, start: Array, monitored_quantities: Callable[[Array], Array]
) -> TargetDistribution:
    """Return the posterior, whose proposal is the Gaussian at the mode nearest to `start`."""
    mode, precision = find_mode(likelihood, start)
    eigenvalues, axes = np.linalg.eigh(precision)
    rotation = axes.T.astype(np.float32)
    return TargetDistribution(
        GaussianEngine(),
        np.array([mode @ axes, eigenvalues**-0.5]),
        len(mode),
        likelihood.compute_log_likelihood,
        monitored_quantities,
        to_latents=lambda samples: samples @ rotation,
        laplace_proposal=GaussianProposal(mode, axes / eigenvalues @ axes.T),
        chain_count=SLOW_SOLVER_CHAIN_COUNT,
    )
