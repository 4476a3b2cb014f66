"""Hamiltonian Monte Carlo whose trajectories follow an approximate gradient.

Leapfrog steps are reversible and preserve volume for any force. The Metropolis test uses the exact
likelihood, so an error in the gradient lowers the acceptance but does not bias the samples.
"""

from functools import partial

import numpy as np
from numpy.random import Generator

from eitflow.inference.mcmc.adaptive import KernelTuning
from eitflow.inference.mcmc.chains import (
    ChainState,
    KernelStep,
    LikelihoodGradient,
    LogLikelihood,
    accept_proposals,
    compute_half_squared_norm,
)
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks

MAX_LIKELIHOOD_ERROR = 1
"""With a less accurate approximation, most trajectories are rejected and pCN mixes faster."""
HAMILTONIAN_TUNING = KernelTuning(target_acceptance=0.55, burn_in_fraction=0.2)
"""The acceptance is below the usual 0.65 as an inexact gradient causes rejections too."""

_LEAPFROG_COUNT = 50
_MAX_DURATION = 5
"""Of a trajectory at `step_size` 1. A Gaussian target's period is 2π."""
_CHAINS_PER_THREAD = 16


def step_hamiltonian(
    gradient: LikelihoodGradient,
    rng: Generator,
    state: ChainState,
    log_likelihood: LogLikelihood,
    proposal: GaussianProposal,
    step_size: float,
) -> KernelStep:
    """Follow one trajectory for each chain, with the inverse mass matrix of `proposal`."""
    momenta = state.sample_noise(rng)
    # A random duration prevents periodic orbits.
    durations = _MAX_DURATION * step_size * rng.uniform(0.5, 1.5, (len(momenta), 1))
    starts = np.hstack([state.x, momenta, durations], dtype=np.float32)
    ends = map_in_chunks(
        partial(_integrate_leapfrog, gradient, proposal), starts, _CHAINS_PER_THREAD
    )
    x, end_momenta = np.hsplit(ends, 2)
    candidate = ChainState.from_positions(x, log_likelihood)
    kinetic_change = compute_half_squared_norm(end_momenta) - compute_half_squared_norm(momenta)
    log_ratio = candidate.log_posterior - state.log_posterior - kinetic_change
    return state.apply_accepted(candidate, accept_proposals(rng, log_ratio))


def _integrate_leapfrog(
    gradient: LikelihoodGradient, proposal: GaussianProposal, starts: Array
) -> Array:
    """Map rows of position, whitened momentum and duration to rows of position and momentum."""
    (x, momenta), time_step = np.hsplit(starts[:, :-1], 2), starts[:, -1:] / _LEAPFROG_COUNT

    def compute_impulse(x: Array) -> Array:
        return time_step * proposal.whiten_gradient(gradient(x) - x)

    momenta = momenta + compute_impulse(x) / 2
    for _ in range(_LEAPFROG_COUNT):
        x = x + time_step * proposal.scale_noise(momenta)
        impulse = compute_impulse(x)
        momenta += impulse
    return np.hstack([x, momenta - impulse / 2])
