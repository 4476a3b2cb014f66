import numpy as np
import pytest
from scipy import integrate, stats

from eitflow.inference.diagnostics import diagnose_chains
from eitflow.inference.importance import ImportanceWeights
from eitflow.inference.mcmc.imh import run_imh

POSTERIOR = stats.norm()


def sample_log_weights(flow, sample_count=50_000):
    samples = flow.rvs(sample_count, np.random.default_rng(0))
    return POSTERIOR.logpdf(samples) - flow.logpdf(samples) + 123.0


@pytest.mark.parametrize(("mean", "sd"), [(0.2, 1), (1, 1.2), (0, 3), (-0.3, 0.9)])
def test_the_estimates_bracket_the_exact_distances(mean, sd):
    flow = stats.norm(mean, sd)
    tv = integrate.quad(lambda x: abs(POSTERIOR.pdf(x) - flow.pdf(x)) / 2, -20, 20)[0]
    kl = np.log(sd) + (1 + mean**2) / (2 * sd**2) - 0.5

    weights = ImportanceWeights(sample_log_weights(flow))

    assert weights.tv_bounds[0] < tv < weights.tv_bounds[1]
    assert weights.kl_bounds[0] < kl < weights.kl_bounds[1]


def test_estimated_acceptance_matches_the_observed_rate():
    log_weights = sample_log_weights(stats.norm(0.5, 1.5))
    visited = run_imh(np.random.default_rng(1), log_weights, chain_count=2)
    assert ImportanceWeights(log_weights).acceptance == pytest.approx(
        np.mean(np.diff(visited) != 0), abs=0.01
    )


def test_pareto_k_detects_an_underdispersed_flow():
    narrow, wide = (
        ImportanceWeights(sample_log_weights(stats.norm(0, sd))).pareto_k for sd in (0.3, 1.5)
    )
    assert wide < 0.5 < 0.7 < narrow


@pytest.mark.parametrize("first_log_weight", [0.0, np.nan])
def test_dominant_or_nan_weight_gives_zero_acceptance_and_no_pareto_k(first_log_weight):
    weights = ImportanceWeights(np.r_[first_log_weight, np.full(999, -1e6)])
    assert (weights.acceptance, weights.ess, weights.pareto_k) == (0, 1, None)


def test_offset_constant_and_autocorrelated_traces_fail_convergence():
    traces = np.random.default_rng(2).normal(size=(4, 500, 2))
    assert diagnose_chains(traces).converged
    assert not diagnose_chains(traces + np.arange(4)[:, None, None]).converged
    assert not diagnose_chains(np.ones_like(traces)).converged
    assert not diagnose_chains(np.repeat(traces[:, :5], 100, axis=1)).converged
