"""Tempered sequential Monte Carlo from the prior, which finds and weights separate modes."""

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq

from eitflow.inference.importance import ImportanceWeights
from eitflow.inference.mcmc.chains import (
    ChainState,
    LogLikelihood,
    accept_proposals,
    compute_half_squared_norm,
)
from eitflow.runtime.arrays import Array

_TARGET_ESS_FRACTION = 0.6  # after each increment of the likelihood's exponent
_MOVES_PER_STAGE = 12


def sample_tempered_smc(
    rng: Generator, log_likelihood: LogLikelihood, dimension: int, particle_count: int
) -> Array:
    """Sample the posterior under a standard normal prior: (particle_count, dimension)."""
    prior_samples = rng.standard_normal((particle_count, dimension))
    state, exponent = ChainState.from_positions(prior_samples, log_likelihood), 0.0
    while exponent < 1:
        increment = _find_increment(state.log_likelihood, 1 - exponent)
        weights = np.exp(increment * (state.log_likelihood - state.log_likelihood.max()))
        strata = (np.arange(particle_count) + rng.random()) / particle_count * weights.sum()
        state = state.select_chains(np.searchsorted(weights.cumsum(), strata))
        exponent += increment
        for _ in range(_MOVES_PER_STAGE):
            state = _move_particles(rng, state, log_likelihood, exponent)
    return state.x


def _find_increment(log_likelihood: Array, max_increment: float) -> float:
    def compute_ess_margin(increment: float) -> float:
        ess = ImportanceWeights(increment * log_likelihood).ess
        return ess / len(log_likelihood) - _TARGET_ESS_FRACTION

    if compute_ess_margin(max_increment) > 0:
        return max_increment
    return float(brentq(compute_ess_margin, 0, max_increment))


def _move_particles(
    rng: Generator, state: ChainState, log_likelihood: LogLikelihood, exponent: float
) -> ChainState:
    """Take a differential-evolution step at a random scale, which follows thin ridges."""
    count = len(state.x)
    first, second = state.x[rng.integers(count, size=(2, count))]
    x = state.x + np.exp(rng.uniform(-3.5, 0, (count, 1))) * (first - second)
    proposal = ChainState.from_positions(x, log_likelihood)
    log_ratio = exponent * (proposal.log_likelihood - state.log_likelihood)
    log_ratio = log_ratio + compute_half_squared_norm(state.x) - compute_half_squared_norm(x)
    accepted = accept_proposals(rng, log_ratio)
    return state.replace_chains(accepted, proposal.select_chains(accepted))
