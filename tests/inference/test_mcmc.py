"""MCMC on a linear Gaussian problem, whose posterior is analytic."""

import time

import numpy as np
import pytest
from scipy import stats

from eitflow.inference.mcmc import hamiltonian
from eitflow.inference.mcmc.adaptive import MAX_SNAPSHOTS, ChainHistory, run_chains
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.imh import run_imh
from eitflow.inference.mcmc.kernels import KERNELS, add_norm_resampling

DESIGN = np.array([[3.0, 2.0, 0.0], [0.0, 1.0, -1.0]])
DATA = np.array([2.0, -1.0])
COVARIANCE = np.linalg.inv(np.eye(3) + DESIGN.T @ DESIGN)
MEAN = COVARIANCE @ DESIGN.T @ DATA


def compute_log_likelihood(x):
    return -0.5 * np.square(x @ DESIGN.T - DATA).sum(axis=1)


def assert_matches_posterior(samples, tolerance):
    np.testing.assert_allclose(samples.mean(axis=0), MEAN, atol=tolerance)
    np.testing.assert_allclose(np.cov(samples.T), COVARIANCE, atol=tolerance)


def run_method(method, likelihood, start, timeout_seconds):
    return run_chains(
        np.random.default_rng(0),
        KERNELS[method],
        ChainState.from_positions(start, likelihood),
        likelihood,
        initial_proposal=GaussianProposal.create_standard(start.shape[1]),
        compute_traces=lambda state: state.x,
        deadline=time.monotonic() + timeout_seconds,
    )


@pytest.mark.parametrize("method", KERNELS)
def test_chains_started_from_the_prior_converge_to_the_posterior(method):
    result = run_method(
        method, compute_log_likelihood, np.random.default_rng(1).normal(size=(128, 3)), 60
    )
    assert result.diagnostics.converged
    assert_matches_posterior(result.samples, tolerance=0.05)


@pytest.mark.parametrize("method", KERNELS)
def test_kernel_leaves_the_posterior_invariant(method):
    rng = np.random.default_rng(2)
    state = ChainState.from_positions(
        rng.multivariate_normal(MEAN, COVARIANCE, 100_000), compute_log_likelihood
    )
    mismatched_proposal = GaussianProposal(np.ones(3), np.diag([2.0, 0.5, 1.0]))
    for _ in range(12):
        state, acceptance, _ = KERNELS[method](
            rng, state, compute_log_likelihood, mismatched_proposal, 0.7
        )
    assert 0.1 < acceptance < 0.9
    assert_matches_posterior(state.x, tolerance=0.008)


def test_hamiltonian_kernel_leaves_the_posterior_invariant_with_a_wrong_gradient(monkeypatch):
    monkeypatch.setattr(hamiltonian, "_CHAINS_PER_THREAD", 25_000)
    rng = np.random.default_rng(2)
    start = rng.multivariate_normal(MEAN, COVARIANCE, 50_000)
    state = ChainState.from_positions(start, compute_log_likelihood)
    proposal = GaussianProposal(np.ones(3), np.array([[2, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]))

    def compute_wrong_gradient(x):
        return 0.6 * (DATA + 0.5 - x @ DESIGN.T) @ DESIGN

    for _ in range(6):
        state, acceptance, _ = hamiltonian.step_hamiltonian(
            compute_wrong_gradient, rng, state, compute_log_likelihood, proposal, 0.3
        )
    assert 0.3 < acceptance < 0.9
    assert abs(np.corrcoef(state.x[:, 0], start[:, 0])[0, 1]) < 0.2
    assert_matches_posterior(state.x, tolerance=0.012)


def test_imh_removes_the_bias_of_a_wrong_flow():
    rng = np.random.default_rng(3)
    biased_flow = stats.multivariate_normal(MEAN + 0.3, 2 * COVARIANCE + 0.1 * np.eye(3))
    proposals = ChainState.from_positions(biased_flow.rvs(100_000, rng), compute_log_likelihood)

    visited = run_imh(rng, proposals.log_posterior - biased_flow.logpdf(proposals.x), chain_count=4)

    assert np.abs(proposals.x.mean(axis=0) - MEAN).min() > 0.25
    assert_matches_posterior(proposals.x[visited.ravel()], tolerance=0.03)


@pytest.mark.parametrize("method", KERNELS)
def test_chains_in_separate_modes_do_not_converge(method):
    def compute_bimodal_log_likelihood(x):
        return -1e8 * np.square(np.abs(x) - 1).sum(axis=1)

    start = np.random.default_rng(4).choice([-1.0, 1.0], size=(16, 12))
    assert not run_method(
        method, compute_bimodal_log_likelihood, start, timeout_seconds=0.3
    ).diagnostics.converged


def test_expired_deadline_returns_the_initial_state():
    start = np.random.default_rng(5).normal(size=(8, 3))
    result = run_method("pcn", compute_log_likelihood, start, timeout_seconds=0)
    assert np.array_equal(result.samples, start)
    assert not result.diagnostics.converged


def test_history_stays_bounded_and_evenly_spaced():
    history = ChainHistory(compute_traces=lambda state: state.x)
    for step in range(10_000):
        history.record_state(step, ChainState(np.full((2, 1), float(step)), np.zeros(2)))
    steps = history.summarize_run(solve_count=0).samples[::2, 0]
    assert len(steps) <= MAX_SNAPSHOTS / 2
    assert len(set(np.diff(steps))) == 1
    assert steps[0] == pytest.approx(5000, rel=0.02)


def test_norm_resampling_mixes_the_norm_and_keeps_a_scale_invariant_posterior():
    def compute_direction_likelihood(x):
        return np.where(x[:, 0] > 0, 0, -np.inf)

    rng, proposal = np.random.default_rng(4), GaussianProposal.create_standard(3)
    start = np.abs(rng.normal(size=(100_000, 3))) * rng.choice([-1, 1], (100_000, 3)) ** [0, 1, 1]
    state = ChainState.from_positions(10 * start, compute_direction_likelihood)
    kernel = add_norm_resampling(KERNELS["pcn"])
    x = kernel(rng, state, compute_direction_likelihood, proposal, 0.01).state.x
    np.testing.assert_allclose(x.mean(axis=0), [np.sqrt(2 / np.pi), 0, 0], atol=0.01)
    np.testing.assert_allclose(np.mean(x**2, axis=0), 1, atol=0.02)


def test_proposal_widens_only_along_an_axis_where_samples_stray():
    sd = np.append(3, np.ones(99))
    samples = sd * np.random.default_rng(0).standard_normal((2000, 100))
    proposal = GaussianProposal.create_standard(100).widen_to(samples, axis_count=8)
    np.testing.assert_allclose(np.diag(proposal.covariance), sd**2, rtol=0.1)
