import numpy as np
import pytest
from scipy import stats

from eitflow.inference.importance import ImportanceWeights
from eitflow_training.tasks.problem.scoring import SAMPLE_COUNT, iter_test_cases
from testing.problems import designs, diffusion, elliptic, nonlinear
from testing.problems.lotka_volterra import LOG_BOUNDS, TRUTHS
from testing.problems.sbibm import read_table


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def get_warning_codes(result):
    return [warning.code for warning in result.warnings]


def test_elliptic_acceptance_is_high_and_its_bounds_hold(load_model, rng):
    model = load_model("elliptic")
    for _, request in iter_test_cases(model.problem, 3, rng):
        target = model.create_target(**request)
        weights, distances = (
            ImportanceWeights(target.sample_with_log_weights(rng, 4000)[1]),
            elliptic.compute_distances(target),
        )
        assert weights.acceptance > 0.92
        assert weights.tv_bounds[0] < distances.tv < weights.tv_bounds[1]
        assert weights.kl_bounds[0] < distances.kl < weights.kl_bounds[1]


def test_refined_elliptic_tail_observation_matches_quadrature(load_model):
    model, expected = load_model("elliptic"), [-2.6454, 104.5108, 0.1236, 0.2874, 0.894]
    np.testing.assert_allclose(
        elliptic.compute_quadrature_moments(model, elliptic.TAIL_OBSERVATION), expected, atol=5e-4
    )
    result = model.refine(elliptic.TAIL_OBSERVATION, samples=10_000)
    assert result.refinement.converged
    np.testing.assert_allclose(elliptic.compute_moments(result.samples), expected, atol=0.012)


def test_diffusion_acceptance_exceeds_its_minimum(load_model, rng):
    model = load_model("diffusion")
    cases = iter_test_cases(model.problem, 8, rng)
    weights = [
        model.create_target(**request).sample_with_log_weights(rng, 500)[1] for _, request in cases
    ]
    assert np.mean([ImportanceWeights(log_weights).acceptance for log_weights in weights]) > 0.35


def test_diffusion_tail_case_warns_and_refines_to_the_truth(load_model, rng):
    model = load_model("diffusion")
    truth, request = diffusion.create_tail_case(model, rng)
    result = model.refine(**request, proposals=4000)
    assert get_warning_codes(result) == ["outside_prior"]
    assert result.radius.value == pytest.approx(2.5, abs=0.1)
    assert np.abs((result.mean - truth) / result.std)[:8].max() < 3.5


def test_nonlinear_error_reaches_the_noise_limit(load_model):
    assert nonlinear.compute_mean_error(load_model("nonlinear"), repeat_count=20) < 3e-4


@pytest.mark.parametrize(
    ("row_count", "published"), [(4, 0.028), (5, 0.0215), (6, 0.0197), (7, 0.0159), (8, 0.0148)]
)
def test_seir_error_is_below_the_published_error(load_model, rng, row_count, published):
    model = load_model("seir")
    case = designs.DesignCase.from_truth(model, designs.get_seir_truth(model), row_count, 0.02, rng)
    assert case.compute_model_error() < published


@pytest.mark.parametrize(
    ("name", "noise", "particles"), [("seir", 0.2, 2000), ("darcy", 0.01, 100)]
)
def test_error_is_near_that_of_the_exact_posterior(load_model, rng, name, noise, particles):
    model = load_model(name)
    truths = rng.standard_normal((4, model.problem.dimension))
    cases = [designs.DesignCase.from_truth(model, truth, 6, noise, rng) for truth in truths]
    exact = sum(case.compute_exact_error(particles) for case in cases)
    assert 0.8 < sum(case.compute_model_error() for case in cases) / exact < 1.25


def test_lotka_volterra_is_calibrated(load_model, rng):
    model = load_model("lotka-volterra")
    counts_below = [
        (model.posterior(**request, samples=SAMPLE_COUNT, seed=seed).samples < truth).sum(axis=0)
        for seed, (truth, request) in enumerate(iter_test_cases(model.problem, 200, rng))
    ]
    ranks = (counts_below + rng.random((200, 4))) / (SAMPLE_COUNT + 1)
    assert stats.kstest(ranks, "uniform").pvalue.min() > 0.001


@pytest.mark.parametrize("name", TRUTHS)
def test_lotka_volterra_covers_the_truth_and_matches_the_reference(
    load_model, get_dataset_path, name
):
    observation = read_table(get_dataset_path(f"lotka-volterra/{name}_observation.csv"))
    particles = read_table(get_dataset_path(f"lotka-volterra/{name}_abc_log_theta.csv")).clip(
        *LOG_BOUNDS
    )
    log_samples = np.log(load_model("lotka-volterra").posterior(observation).samples)
    assert (
        np.abs(log_samples.mean(axis=0) - np.log(TRUTHS[name])) < 3 * log_samples.std(axis=0)
    ).all()
    assert (
        np.abs(log_samples.mean(axis=0) - particles.mean(axis=0)) < 1.5 * particles.std(axis=0)
    ).all()
    assert (log_samples.std(axis=0) < 1.25 * particles.std(axis=0)).all()
