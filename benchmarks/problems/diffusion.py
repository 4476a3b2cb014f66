"""Compare `diffusion` with long DRAM runs, on prior samples and on a truth in the prior's tail."""

import numpy as np
from numpy.random import Generator

import eitflow
from benchmarks.local_chains import LocalRun, run_local_chains
from eitflow.inference.importance import ImportanceWeights
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.target import TargetDistribution
from eitflow.problems.simulators.diffusion import evaluate_modes
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.problem.scoring import iter_test_cases
from testing.problems.diffusion import create_tail_case

_CHAIN_COUNT, _SAMPLE_COUNT = 512, 10_000
_SEEDS = range(10)  # pooled, as sampling noise alone moves one request's band by 1%


def run_dram(target: TargetDistribution, truth: Array, rng: Generator, step_count: int) -> LocalRun:
    """Start at `truth`. The flow supplies only the proposal covariance, which adds no bias."""
    positions = np.tile(truth.astype(np.float32), (_CHAIN_COUNT, 1))
    proposal = GaussianProposal.fit(target.sample_flow(rng, 8192))
    return run_local_chains(rng, target, "dram", positions, proposal, step_count)


def compute_band_errors(samples: Array, reference_samples: Array) -> Array:
    """Return the relative L² errors of the mean of u and of both edges of its 95% band."""
    basis = evaluate_modes(samples.shape[1], np.linspace(0, 1, 257))
    actual, expected = (
        np.vstack([u.mean(axis=0), np.quantile(u, [0.025, 0.975], axis=0)])
        for u in (samples @ basis, reference_samples @ basis)
    )
    return np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)


def main(case_count: int = 3, steps: int = 100_000) -> None:
    model, rng = eitflow.load("diffusion"), np.random.default_rng(1)
    prior_cases = iter_test_cases(model.problem, case_count, rng)
    cases = {f"prior sample {index}": case for index, case in enumerate(prior_cases)}
    for label, (truth, request) in (cases | {"tail": create_tail_case(model, rng)}).items():
        target = model.create_target(**request)
        reference = run_dram(target, truth, rng, steps)
        weights = ImportanceWeights(target.sample_with_log_weights(rng, _SAMPLE_COUNT)[1])
        print(f"{label}: acceptance {weights.acceptance:.0%}, DRAM's {reference.diagnostics}")
        for name, solve in (("flow", model.posterior), ("refined", model.refine)):
            results = [solve(**request, samples=_SAMPLE_COUNT, seed=seed) for seed in _SEEDS]
            pooled = np.vstack([result.samples for result in results])
            codes = {warning.code for result in results for warning in result.warnings}
            errors = ", ".join(f"{e:.2%}" for e in compute_band_errors(pooled, reference.samples))
            print(f"  {name}: errors of mean, low and high {errors}; warnings: {sorted(codes)}")
