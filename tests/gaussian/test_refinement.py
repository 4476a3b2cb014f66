import numpy as np
import pytest

import eitflow
from eitflow.eit.gaussian.target import LatentLikelihood
from eitflow.inference.laplace import find_mode
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.mcmc.kernels import step_random_walk
from eitflow.schemas.requests import RefineOptions, Setup
from testing.simulated_tanks import build_adjacent_rig, simulate_cases

SMALL_DISK = 'name = "small"\nproblem.kind = "disk"\nnetwork = { kind = "gaussian", modes = 10 }'


@pytest.fixture(scope="module")
def small_problem(tmp_path_factory):
    """A session with few enough modes for a plain random walk, and a frame."""
    path = tmp_path_factory.mktemp("models") / "small.toml"
    path.write_text(SMALL_DISK)
    rig = build_adjacent_rig(8)
    (case,) = simulate_cases(rig, 1, seed=5)
    setup = Setup(rig=rig, reference=case.reference, samples=4000, include=["samples"], grid=8)
    return eitflow.load(path).create_session(setup), case.voltages


def test_jacobian_matches_finite_differences(small_problem):
    session, voltages = small_problem
    frame = session.adapter.encode_observation(voltages)
    likelihood, x = LatentLikelihood(frame), frame.features[0].astype(float)
    step = 0.01 * np.random.default_rng(0).normal(size=len(x))
    residuals, jacobian = likelihood.linearize_residuals(x)
    after, before = (likelihood.linearize_residuals(x + sign * step)[0] for sign in (1, -1))
    np.testing.assert_allclose((after - before) / 2, jacobian @ step, atol=2e-4)
    log_likelihood = likelihood.compute_log_likelihood(x[None])
    assert log_likelihood == pytest.approx(-residuals @ residuals / 2, rel=1e-2)
    mode, _ = find_mode(likelihood, np.zeros_like(x))
    assert mode == pytest.approx(find_mode(likelihood, x)[0], abs=0.2)


def test_refinement_matches_a_long_independent_chain(small_problem):
    """The reference is a random walk from the prior, which shares only the likelihood."""
    session, voltages = small_problem
    result = session.refine_posterior(voltages, RefineOptions(max_seconds=120))
    frame, rng = session.adapter.encode_for_refinement(voltages), np.random.default_rng(0)
    log_likelihood = LatentLikelihood(frame).compute_log_likelihood
    state = ChainState.from_positions(rng.standard_normal((64, 11), np.float32), log_likelihood)
    proposal = GaussianProposal.create_standard(11)
    for step_size, step_count in (0.05, 100), (0.4, 100), (0.6, 100), (0.7, 500):
        positions = []
        for _ in range(step_count):
            state = step_random_walk(rng, state, log_likelihood, proposal, step_size).state
            positions.append(state.x)
        proposal = GaussianProposal.fit(np.concatenate(positions[step_count // 2 :]))
    expected = frame.decode_latents(np.concatenate(positions))

    assert result.refinement.converged
    sd = expected.std(axis=0)
    assert np.abs((result.samples.mean(axis=0) - expected.mean(axis=0)) / sd).max() < 0.15
    np.testing.assert_allclose(result.samples.std(axis=0), sd, rtol=0.1)
