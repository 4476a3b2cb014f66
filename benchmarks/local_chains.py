"""Long runs of the local MCMC kernels, as baselines and as reference posteriors."""

import time
from typing import NamedTuple

from numpy.random import Generator

from eitflow.inference.diagnostics import ChainDiagnostics
from eitflow.inference.mcmc.adaptive import ChainHistory, adapt_step_size
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.kernels import KERNELS
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array

TUNING_STEP_COUNT = 200


class LocalRun(NamedTuple):
    """The second half of a run, and the cost of that half."""

    samples: Array
    diagnostics: ChainDiagnostics
    solve_count: float
    seconds: float


def run_local_chains(
    rng: Generator,
    target: TargetDistribution,
    method: str,
    initial_positions: Array,
    proposal: GaussianProposal,
    step_count: int,
) -> LocalRun:
    """Run the kernel `method` for `step_count` steps, after uncounted step-size tuning."""
    kernel, log_likelihood, step_size = KERNELS[method], target.log_likelihood, 0.1
    state = ChainState.from_positions(initial_positions, log_likelihood)
    for step in range(1, TUNING_STEP_COUNT):
        state, acceptance, _ = kernel(rng, state, log_likelihood, proposal, step_size)
        step_size = adapt_step_size(step_size, acceptance, step)
    history, solve_count, start = ChainHistory(target.compute_traces), 0, time.perf_counter()
    for step in range(step_count):
        state, _, step_solve_count = kernel(rng, state, log_likelihood, proposal, step_size)
        history.record_state(step, state)
        solve_count += step_solve_count
    seconds, run = time.perf_counter() - start, history.summarize_run(solve_count)
    return LocalRun(run.samples, run.diagnostics, solve_count / 2, seconds / 2)
