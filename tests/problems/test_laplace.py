import numpy as np

from eitflow.problems.laplace import fit_laplace_approximations
from eitflow_training.tasks.problem.simulation import simulate_prior


def simulate_precise_batch(problem, case_count, rng):
    simulations = simulate_prior(problem, case_count, rng)
    noise, row_counts = np.full(case_count, problem.spec.noise[0]), np.full(case_count, 5)
    batch = problem.simulate_measurement(simulations["values"], simulations["design"], rng)
    return batch._replace(
        values=rng.normal(simulations["values"], noise[0]), noise=noise, row_counts=row_counts
    )


def test_quadratic_correction_is_invertible_and_preserves_volume(load_model):
    problem, rng = load_model("darcy").problem, np.random.default_rng(0)
    laplace = fit_laplace_approximations(problem, simulate_precise_batch(problem, 1, rng))
    log_volume = -np.log(laplace.factor[0].diagonal()).sum()
    for z in rng.standard_normal((3, 16)):
        np.testing.assert_allclose(laplace.whiten(laplace.unwhiten(z[None]))[0], z, atol=5e-3)
        jacobian = (laplace.unwhiten(z + np.eye(16)) - laplace.unwhiten(z - np.eye(16))) / 2
        assert abs(np.linalg.slogdet(jacobian).logabsdet - log_volume) < 0.01


def test_multiple_starts_find_modes_that_one_start_misses(load_model):
    problem = load_model("seir").problem
    batch = simulate_precise_batch(problem, 300, np.random.default_rng(0))
    one, many = (
        fit_laplace_approximations(problem, batch, start_count).misfit for start_count in (1, 16)
    )
    assert many.max() < 2 < 20 < one.max()
