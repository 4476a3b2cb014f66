"""Adaptive parallel chains that run until convergence or a deadline."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eitflow.inference.diagnostics import ChainDiagnostics, diagnose_chains
from eitflow.inference.mcmc.chains import ChainState, LogLikelihood
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.kernels import TransitionKernel
from eitflow.runtime.arrays import Array

INITIAL_STEP_SIZE = 0.2
MAX_LAPLACE_STEP_SIZE = 0.7
"""That proposal's tails are too light, so nearly independent steps leave chains stuck in them."""
FIRST_ADAPTATION_STEP = 64
ADAPTATION_STEP_GROWTH = 1.4
MAX_SNAPSHOTS = 256

_WIDENED_AXIS_COUNT = 8


class KernelTuning(NamedTuple):
    target_acceptance: float
    burn_in_fraction: float


RANDOM_WALK_TUNING = KernelTuning(target_acceptance=0.25, burn_in_fraction=0.5)


class McmcRun(NamedTuple):
    samples: Array
    """(sample, dimension), after burn-in."""
    diagnostics: ChainDiagnostics
    solve_count: int


class ChainHistory:
    """Evenly spaced snapshots of the chains, thinned as it grows so that memory is bounded."""

    def __init__(
        self,
        compute_traces: Callable[[ChainState], Array],
        tuning: KernelTuning = RANDOM_WALK_TUNING,
    ) -> None:
        self._compute_traces = compute_traces
        self._burn_in_fraction = tuning.burn_in_fraction
        self._snapshots: list[tuple[Array, Array]] = []
        self._stride = 1

    def record_state(self, step: int, state: ChainState) -> None:
        if step % self._stride == 0:
            self._snapshots.append((state.x, self._compute_traces(state)))
        if len(self._snapshots) == MAX_SNAPSHOTS:
            del self._snapshots[1::2]
            self._stride *= 2

    def summarize_run(self, solve_count: int) -> McmcRun:
        """Discard the snapshots of the burn-in, and diagnose the rest."""
        first_index = int(self._burn_in_fraction * len(self._snapshots))
        samples, traces = zip(*self._snapshots[first_index:], strict=True)
        diagnostics = diagnose_chains(np.stack(traces, axis=1))
        return McmcRun(np.concatenate(samples), diagnostics, solve_count)


def run_chains(
    rng: np.random.Generator,
    kernel: TransitionKernel,
    state: ChainState,
    log_likelihood: LogLikelihood,
    *,
    initial_proposal: GaussianProposal,
    compute_traces: Callable[[ChainState], Array],
    deadline: float,
    is_laplace: bool = False,
    tuning: KernelTuning = RANDOM_WALK_TUNING,
) -> McmcRun:
    """Apply `kernel` until the (chain, quantity) values of `compute_traces` converge.

    Stop early at `deadline`, a `time.monotonic` value. The step size and the proposal adapt at a
    diminishing rate. Convergence is checked at fixed steps, so a run that converges before
    `deadline` depends only on `rng`.

    If `is_laplace`, the proposal is a Laplace approximation, and only a few of its axes adapt: in
    hundreds of dimensions the chains' sample covariance is worse.
    """
    history = ChainHistory(compute_traces, tuning)
    proposal, step_size = initial_proposal, INITIAL_STEP_SIZE
    step, solve_count, next_adaptation_step = 0, 0, FIRST_ADAPTATION_STEP
    history.record_state(step, state)
    while time.monotonic() < deadline:
        step += 1
        state, acceptance, new_solves = kernel(rng, state, log_likelihood, proposal, step_size)
        solve_count += new_solves
        step_size = adapt_step_size(step_size, acceptance, step, tuning)
        if is_laplace:
            step_size = min(step_size, MAX_LAPLACE_STEP_SIZE)
        history.record_state(step, state)
        if step == next_adaptation_step:
            run = history.summarize_run(solve_count)
            if run.diagnostics.converged:
                return run
            if is_laplace:
                proposal = initial_proposal.widen_to(run.samples, _WIDENED_AXIS_COUNT)
            else:
                proposal = _adapt_proposal(initial_proposal, run, len(state.x))
            next_adaptation_step = round(step * ADAPTATION_STEP_GROWTH)
    return history.summarize_run(solve_count)


def adapt_step_size(
    step_size: float, acceptance: float, step: int, tuning: KernelTuning = RANDOM_WALK_TUNING
) -> float:
    """Apply the Robbins–Monro update of `step_size` that moves `acceptance` towards its target."""
    excess = acceptance - tuning.target_acceptance
    return min(1.0, step_size * float(np.exp(excess * 2 * step**-0.6)))


def _adapt_proposal(initial: GaussianProposal, run: McmcRun, chain_count: int) -> GaussianProposal:
    """Move `initial` towards the moments of `run`, with weight ESS / (ESS + dimension)."""
    ess, dimension = max(run.diagnostics.ess, chain_count), run.samples.shape[1]
    return initial.interpolate_to(GaussianProposal.fit(run.samples), ess / (ess + dimension))
