"""Refinement: correction of a flow's samples by MCMC, within a time limit."""

import time
from functools import partial

import numpy as np
from numpy.random import Generator

from eitflow.inference.diagnostics import MIN_ESS, diagnose_chains
from eitflow.inference.importance import MAX_PARETO_K, ImportanceWeights
from eitflow.inference.mcmc.adaptive import RANDOM_WALK_TUNING, McmcRun, run_chains
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.hamiltonian import (
    HAMILTONIAN_TUNING,
    MAX_LIKELIHOOD_ERROR,
    step_hamiltonian,
)
from eitflow.inference.mcmc.imh import run_imh
from eitflow.inference.mcmc.kernels import KERNELS, add_norm_resampling
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.threads import limit_blas_threads
from eitflow.schemas.requests import RefineOptions
from eitflow.schemas.results import Refinement

SAMPLING_TIME_FRACTION = 0.9
"""The fraction of `max_seconds` for sampling; the rest is for diagnostics and the response."""
IMH_CHAIN_COUNT = 4
MIN_PROPOSAL_COUNT = 1024
"""Proposals that every method evaluates, for the diagnostics and the chains' initial states."""

_PROPOSAL_FIT_SAMPLE_COUNT = 4096
_WARM_UP_STEP_COUNT, _WARM_UP_STEP_SIZE = 150, 0.1


def run_refinement(
    rng: Generator,
    target: TargetDistribution,
    options: RefineOptions,
    sample_count: int,
    deadline: float,
) -> tuple[Array, Refinement]:
    """Return `sample_count` samples of `target` as (sample, latent), and the MCMC diagnostics.

    `deadline` is a `time.monotonic` value in seconds.
    """
    with limit_blas_threads():
        run, refinement = _run_best_method(rng, target, options, deadline)
    return run.samples[np.resize(rng.permutation(len(run.samples)), sample_count)], refinement


def _run_best_method(
    rng: Generator, target: TargetDistribution, options: RefineOptions, deadline: float
) -> tuple[McmcRun, Refinement]:
    proposals, log_weights = _compute_importance_weights(rng, target, options, deadline)
    weights = ImportanceWeights(log_weights)
    pareto_k = weights.pareto_k

    method, run = "imh", _run_imh_chains(rng, target, proposals, log_weights)
    # With heavy-tailed weights, chains can pass R-hat and still have missed a region.
    converged = run.diagnostics.converged and pareto_k is not None and pareto_k <= MAX_PARETO_K
    solve_count = len(log_weights)
    if options.method != "imh" and not (options.method == "auto" and converged):
        starts = proposals.select_chains(
            _resample_initial_states(rng, log_weights, target.chain_count)
        )
        local_method, local_run = _run_local_chains(rng, target, options.method, starts, deadline)
        solve_count += local_run.solve_count
        # Under a short time limit, prefer IMH chains that pass R-hat to local ones that do not.
        prefers_imh = run.diagnostics.r_hat_passes and not local_run.diagnostics.r_hat_passes
        if options.method != "auto" or not prefers_imh:
            method, run, converged = local_method, local_run, local_run.diagnostics.converged

    return run, Refinement(
        method=method,
        acceptance=weights.acceptance,
        ess=run.diagnostics.ess,
        forward_solves=solve_count,
        converged=converged,
        tv_bounds=weights.tv_bounds,
        kl_bounds=weights.kl_bounds,
        pareto_k=pareto_k,
        r_hat=run.diagnostics.r_hat,
    )


def _run_local_chains(
    rng: Generator, target: TargetDistribution, method: str, starts: ChainState, deadline: float
) -> tuple[str, McmcRun]:
    """Run `method`, or for "auto" the best one that `target` supports, and return its name too."""
    proposal = target.laplace_proposal or GaussianProposal.fit(
        target.sample_flow(rng, _PROPOSAL_FIT_SAMPLE_COUNT)
    )
    name = "pcn" if method == "auto" else method
    kernel, tuning, solve_count = KERNELS[name], RANDOM_WALK_TUNING, 0
    if method == "auto" and target.create_gradient:
        # An approximation about the flow's samples would be several times less accurate.
        while solve_count < _WARM_UP_STEP_COUNT * len(starts.x) and time.monotonic() < deadline:
            starts, _, new_solves = kernel(
                rng, starts, target.log_likelihood, proposal, _WARM_UP_STEP_SIZE
            )
            solve_count += new_solves
        if (gradient := target.create_gradient(starts.x)).error < MAX_LIKELIHOOD_ERROR:
            name, kernel, tuning = "hmc", partial(step_hamiltonian, gradient), HAMILTONIAN_TUNING
    run = run_chains(
        rng,
        add_norm_resampling(kernel) if target.is_scale_invariant else kernel,
        starts,
        target.log_likelihood,
        initial_proposal=proposal,
        compute_traces=target.compute_traces,
        deadline=deadline,
        is_laplace=target.laplace_proposal is not None,
        tuning=tuning,
    )
    return name, run._replace(solve_count=solve_count + run.solve_count)


def _compute_importance_weights(
    rng: Generator, target: TargetDistribution, options: RefineOptions, deadline: float
) -> tuple[ChainState, Array]:
    """Evaluate up to `options.proposals` flow samples; return them and their log weights.

    If local chains may follow, leave them at least half of the time until `deadline`.
    """
    if options.method != "imh":
        deadline -= (deadline - time.monotonic()) / 2
    batches: list[ChainState] = []
    log_weights = np.empty(0)
    while not batches or (time.monotonic() < deadline and _needs_proposals(log_weights, options)):
        count = min(target.engine.preferred_batch_size, options.proposals - len(log_weights))
        batch, batch_log_weights = target.sample_with_log_weights(rng, count)
        batches.append(batch)
        log_weights = np.concatenate([log_weights, batch_log_weights])
    return ChainState(*map(np.concatenate, zip(*batches, strict=True))), log_weights


def _needs_proposals(log_weights: Array, options: RefineOptions) -> bool:
    count = len(log_weights)
    if count >= options.proposals:
        return False
    if count < MIN_PROPOSAL_COUNT or options.method == "imh":
        return True
    expected_ess = ImportanceWeights(log_weights).ess * options.proposals / count
    return options.method == "auto" and expected_ess >= MIN_ESS


def _run_imh_chains(
    rng: Generator, target: TargetDistribution, proposals: ChainState, log_weights: Array
) -> McmcRun:
    visited = run_imh(rng, log_weights, IMH_CHAIN_COUNT)
    unique_indices, inverse = np.unique(visited, return_inverse=True)
    traces = target.compute_traces(proposals.select_chains(unique_indices))[inverse]
    return McmcRun(proposals.x[visited.ravel()], diagnose_chains(traces), solve_count=0)


def _resample_initial_states(rng: Generator, log_weights: Array, count: int) -> Indices:
    """Sample proposal indices by weight, without replacement so that the chains start apart."""
    return np.argsort(log_weights + rng.gumbel(size=len(log_weights)))[-count:]
