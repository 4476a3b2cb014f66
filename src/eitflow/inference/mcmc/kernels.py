"""Local transition kernels. Each advances all chains once; `step_size` scales `proposal`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from eitflow.inference.mcmc.chains import (
    ChainState,
    KernelStep,
    LogLikelihood,
    accept_proposals,
    compute_half_squared_norm,
)
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.runtime.arrays import Array

TransitionKernel = Callable[
    [Generator, ChainState, LogLikelihood, GaussianProposal, float], KernelStep
]

SECOND_STAGE_SCALE = 1 / 3


def step_pcn(
    rng: Generator,
    state: ChainState,
    log_likelihood: LogLikelihood,
    proposal: GaussianProposal,
    step_size: float,
) -> KernelStep:
    """Take a preconditioned Crank–Nicolson step, x′ = m + √(1 − β²)(x − m) + βξ, β = `step_size`.

    The move leaves `proposal` invariant. With the prior as `proposal` it is the classical method.
    """
    contraction = float(np.sqrt(1 - step_size**2))
    offset = step_size * proposal.scale_noise(state.sample_noise(rng))
    x = proposal.mean + contraction * (state.x - proposal.mean) + offset
    candidate = ChainState.from_positions(x, log_likelihood)
    before, after = (compute_half_squared_norm(proposal.whiten(point)) for point in (state.x, x))
    log_ratio = candidate.log_posterior - state.log_posterior - (before - after)
    return state.apply_accepted(candidate, accept_proposals(rng, log_ratio))


def step_random_walk(
    rng: Generator,
    state: ChainState,
    log_likelihood: LogLikelihood,
    proposal: GaussianProposal,
    step_size: float,
) -> KernelStep:
    """Take a random-walk Metropolis step with the covariance of `proposal` × `step_size`²."""
    x = state.x + step_size * proposal.scale_noise(state.sample_noise(rng))
    candidate = ChainState.from_positions(x, log_likelihood)
    log_ratio = candidate.log_posterior - state.log_posterior
    return state.apply_accepted(candidate, accept_proposals(rng, log_ratio))


def step_delayed_rejection(
    rng: Generator,
    state: ChainState,
    log_likelihood: LogLikelihood,
    proposal: GaussianProposal,
    step_size: float,
) -> KernelStep:
    """Take a random-walk step, and a shorter one after a rejection. With adaptation it is DRAM."""

    def propose_move(start: ChainState, noise: Array) -> ChainState:
        x = start.x + step_size * proposal.scale_noise(noise)
        return ChainState.from_positions(x, log_likelihood)

    first_noise = state.sample_noise(rng)
    second_noise = SECOND_STAGE_SCALE * state.sample_noise(rng)
    first = propose_move(state, first_noise)
    is_accepted = accept_proposals(rng, first.log_posterior - state.log_posterior)
    step = state.apply_accepted(first, is_accepted)
    if is_accepted.all():
        return step

    retried = np.flatnonzero(~is_accepted)
    start, log_rejected = state.select_chains(retried), first.log_posterior[retried]
    first_noise, second_noise = first_noise[retried], second_noise[retried]
    second = propose_move(start, second_noise)
    # Detailed balance: the path from either end must propose the first point and reject it.
    forward = _compute_log_path_density(start.log_posterior, log_rejected, first_noise)
    reverse = _compute_log_path_density(
        second.log_posterior, log_rejected, first_noise - second_noise
    )
    is_accepted = accept_proposals(rng, reverse - forward)
    state = step.state.replace_chains(retried[is_accepted], second.select_chains(is_accepted))
    return KernelStep(state, step.acceptance, step.solve_count + len(retried))


def add_norm_resampling(kernel: TransitionKernel) -> TransitionKernel:
    """Follow each step of `kernel` with a Gibbs update of |x|, for a likelihood that ignores it.

    The posterior of |x|² is then its χ² prior, so the update needs no forward solve.
    """

    def step_and_resample(
        rng: Generator,
        state: ChainState,
        log_likelihood: LogLikelihood,
        proposal: GaussianProposal,
        step_size: float,
    ) -> KernelStep:
        step = kernel(rng, state, log_likelihood, proposal, step_size)
        x = step.state.x
        factors = np.sqrt(rng.chisquare(x.shape[1], len(x)) / (2 * compute_half_squared_norm(x)))
        return step._replace(state=step.state._replace(x=x * factors[:, None].astype(x.dtype)))

    return step_and_resample


def _compute_log_path_density(log_start: Array, log_rejected: Array, noise: Array) -> Array:
    """Return log[π(start) q(rejected | start) (1 − α(start, rejected))], up to a constant."""
    with np.errstate(divide="ignore"):
        log_rejection = np.log(-np.expm1(np.minimum(log_rejected - log_start, 0)))
    log_density: Array = log_start + log_rejection - compute_half_squared_norm(noise)
    return log_density


KERNELS: dict[str, TransitionKernel] = {
    "pcn": step_pcn,
    "rwmh": step_random_walk,
    "dram": step_delayed_rejection,
}
