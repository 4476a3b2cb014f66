"""Compare `seir` or `darcy`, at 4 to 8 observations, with the exact posterior and MCMC's time.

The error is the second paper's: the relative distance of the whole solution from the true one,
averaged over posterior samples.
"""

import time
from typing import Literal

import numpy as np

import eitflow
from eitflow.inference.mcmc.adaptive import adapt_step_size
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.kernels import step_delayed_rejection
from testing.problems.designs import DesignCase, get_seir_truth

ROW_COUNTS = range(4, 9)
_NOISE_REPEAT_COUNT, _CHAIN_COUNT, _TIMEOUT_SECONDS = 80, 50, 3.0


def measure_mcmc_seconds(case: DesignCase, target_error: float) -> float:
    """Time 50 DRAM chains, without the flow, until their error is within 1.25 `target_error`.

    They start at the best of 500 prior samples. Every ten steps, the better half gives the
    proposal covariance and the best chains replace the worst tenth, so that none stays stuck.
    """
    rng, dimension = case.rng, len(case.truth)
    log_likelihood = case.model.create_target(**case.request).log_likelihood
    seconds, step_size, start = 0.0, 0.5, time.process_time()
    prior_samples = rng.standard_normal((500, dimension), np.float32)
    state = ChainState.from_positions(prior_samples, log_likelihood)
    while seconds < _TIMEOUT_SECONDS:
        best = np.argsort(-state.log_posterior)[: _CHAIN_COUNT * 9 // 10]
        state = state.select_chains(np.resize(best, _CHAIN_COUNT))
        proposal = GaussianProposal.fit(state.x[: max(_CHAIN_COUNT // 2, 3 * dimension)])
        for _ in range(10):
            step = step_delayed_rejection(rng, state, log_likelihood, proposal, step_size)
            state, step_size = step.state, adapt_step_size(step_size, step.acceptance, 10)
        seconds += time.process_time() - start
        if (
            case.compute_mean_error(case.model.problem.to_parameters(state.x))
            <= 1.25 * target_error
        ):
            return seconds
        start = time.process_time()
    return np.inf


def print_comparison(label: str, cases: list[DesignCase], particle_count: int) -> None:
    flow = np.array([case.compute_model_error() for case in cases])
    exact = np.array([case.compute_exact_error(particle_count) for case in cases])
    seconds = np.median(list(map(measure_mcmc_seconds, cases, flow)))
    print(
        f"{label}: eitflow {flow.mean():.2%}, exact {exact.mean():.2%}, ratio "
        f"{flow.mean() / exact.mean():.2f} (worst case {max(flow / exact):.2f}); "
        f"MCMC's median time to match {1000 * seconds:.0f} ms",
        flush=True,
    )


def main(name: Literal["seir", "darcy"], case_count: int = 20, particles: int = 200) -> None:
    model, rng = eitflow.load(name), np.random.default_rng(1)
    low, high = model.problem.spec.noise
    samples = rng.standard_normal((case_count, model.problem.dimension))
    runs = [("prior samples", samples, noise) for noise in (low, float(np.sqrt(low * high)))]
    if name == "seir":
        runs.insert(0, ("the paper's truth", [get_seir_truth(model)] * _NOISE_REPEAT_COUNT, low))
    for label, truths, noise in runs:
        for count in ROW_COUNTS:
            cases = [DesignCase.from_truth(model, truth, count, noise, rng) for truth in truths]
            print_comparison(f"{label}, noise {noise:g}, {count} observations", cases, particles)
