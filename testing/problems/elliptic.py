"""The two-parameter posterior of `elliptic`, by quadrature."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from eitflow import ProblemModel
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array

TAIL_OBSERVATION = [27.5, 79.7]
_NOISE_AXIS = np.linspace(-7.0, 7.0, 161)


class Divergences(NamedTuple):
    tv: float
    kl: float


def compute_distances(target: TargetDistribution) -> Divergences:
    """Integrate the TV and KL between `target` and its flow, by the trapezoidal rule.

    In the flow's noise coordinates, the flow is a standard normal, and the posterior is that
    density times the importance weight.
    """
    noise = _build_grid(_NOISE_AXIS).astype(np.float32)
    samples, log_density = target.engine.sample_with_density(target.features, noise)
    log_flow = -np.square(noise, dtype=float).sum(axis=1) / 2
    state = ChainState.from_positions(target.to_latents(samples), target.log_likelihood)
    log_exact = log_flow + state.log_posterior - log_density
    log_flow, log_exact = log_flow - logsumexp(log_flow), log_exact - logsumexp(log_exact)
    tv = np.abs(np.exp(log_exact) - np.exp(log_flow)).sum() / 2
    return Divergences(tv, np.exp(log_exact) @ (log_exact - log_flow))


def compute_quadrature_moments(model: ProblemModel, observation: list[float]) -> Array:
    """Integrate the posterior moments on a grid of prior latents, independently of the flow."""
    latents = _build_grid(np.linspace(-6, 6, 1201))
    log_likelihood = model.create_target(observation).log_likelihood
    log_density = ChainState.from_positions(latents, log_likelihood).log_posterior
    weights = np.exp(log_density - log_density.max())
    return compute_moments(model.problem.to_parameters(latents), weights)


def compute_moments(samples: Array, weights: Array | None = None) -> Array:
    """Return the two means, the two sds and the correlation of `samples`, (sample, 2)."""
    covariance = np.cov(samples, rowvar=False, aweights=weights, ddof=0)
    sd = np.sqrt(covariance.diagonal())
    return np.array([*np.average(samples, 0, weights), *sd, covariance[0, 1] / sd.prod()])


def _build_grid(axis: Array) -> Array:
    return np.stack(np.meshgrid(axis, axis), axis=2).reshape(-1, 2)
