import numpy as np
import pytest
import skfem
from scipy import stats
from scipy.integrate import quad, solve_ivp
from skfem.helpers import dot, grad

from eitflow.problems.prior import PriorTransform
from eitflow.problems.problem import InverseProblem
from eitflow.problems.simulators import darcy, diffusion, load_simulator, lotka_volterra, seir
from eitflow.problems.spec import Marginal
from eitflow_training.recipes import read_recipe


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_seir_matches_the_reference_trajectory(rng):
    truth, times = np.array([[0.4, 0.3, 0.3, 0.1, 0.15, 0.6]]), np.arange(1.0, 5)[None, :, None]
    infected, removed = seir.SIMULATOR(truth, times, rng)[0].T
    np.testing.assert_allclose(infected, [0.9335, 10.7975, 18.6876, 18.5507], atol=3e-4)
    np.testing.assert_allclose(removed, [0.1128, 2.0006, 15.5399, 32.6454], atol=3e-4)


def test_seir_integration_error_is_far_below_the_minimum_noise(rng):
    def compute_derivatives(t, y, b1, alpha, recovery, d1, b2, d2):
        w = (1 + np.tanh(7 * (t - 2.1))) / 2
        infected = (b1 + w * (b2 - b1)) * y[0] * y[2]
        removed = (recovery + d1 + w * (d2 - d1)) * y[2]
        return [-infected, infected - alpha * y[1], alpha * y[1] - removed, removed]

    rates, times = rng.random((40, 6)), np.sort(rng.uniform(1, 3, (40, 5)))
    actual = seir.SIMULATOR(rates, times[..., None], rng)
    for row in (0, 1, 33, 39):  # in a full SIMD batch and in the partial last one
        expected = solve_ivp(
            compute_derivatives,
            (0, 3),
            [99, 1, 0, 0],
            args=rates[row],
            t_eval=times[row],
            rtol=1e-9,
        )
        np.testing.assert_allclose(actual[row], expected.y[2:].T, atol=2e-3)


def test_reparameterization_preserves_the_uniform_prior(rng):
    spec = read_recipe("seir").problem
    rates = InverseProblem(spec, load_simulator(spec)).to_parameters(
        rng.standard_normal((40_000, 6))
    )
    cells = np.histogramdd(rates[:, [2, 3, 5]], bins=5, range=[(0, 1)] * 3)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 0.001


def test_from_bounded_inverts_to_bounded_and_corrects_a_blurred_edge(rng):
    prior = PriorTransform({"a": Marginal(uniform=(2, 5)), "b": Marginal(normal=(0, 1))})
    latents = rng.standard_normal((20_000, 2))
    np.testing.assert_allclose(prior.from_bounded(prior.to_bounded(latents)), latents, atol=1e-6)
    blurred = prior(prior.from_bounded(rng.normal(prior.to_bounded(latents), 0.5)))
    assert stats.kstest(blurred[:, 0], stats.uniform(2, 3).cdf).pvalue > 0.01


def test_darcy_matches_quadratic_elements_on_a_fine_mesh(rng):
    axis = np.linspace(0, 1, 65)
    basis = skfem.Basis(skfem.MeshTri.init_tensor(axis, axis), skfem.ElementTriP2())
    xi, peaks, points = rng.standard_normal((1, 16)), np.array([0.9, 0.1]), rng.random((200, 2))
    x, y = basis.global_coordinates().value
    kappa = np.exp(xi @ darcy.evaluate_modes(16, x.ravel(), y.ravel())).reshape(x.shape)
    matrix = skfem.BilinearForm(lambda u, v, _: kappa * dot(grad(u), grad(v))).assemble(basis)
    x, y = basis.doflocs
    boundary_values = np.where(x < 0.5, 1, -1) * np.exp(
        -((y - peaks[(x > 0.5).astype(int)]) ** 2) / 2
    )
    u = skfem.solve(
        *skfem.condense(matrix, x=boundary_values, D=np.flatnonzero((x == 0) | (x == 1)))
    )

    design = np.hstack([points, np.tile(peaks, (len(points), 1))])
    errors = darcy.SIMULATOR(xi, design[None], rng).ravel() - basis.probes(points.T) @ u
    assert np.sqrt(np.mean(errors**2)) < 4e-4  # the lowest noise is 1e-3


def test_darcy_modes_reproduce_the_covariance(rng):
    points = rng.random((30, 2))
    modes = darcy.evaluate_modes(100, *points.T)
    squares = np.square(points[:, None] - points).sum(axis=2)
    np.testing.assert_allclose(modes.T @ modes, np.exp(-squares / 0.2), atol=1e-4)


@pytest.mark.parametrize("row_count", [4, 256])
def test_diffusion_integrates_the_resistance(rng, row_count):
    xi = rng.standard_normal((1, 128))

    def integrate_resistance(end):
        def evaluate_integrand(x):
            return np.exp(-xi @ diffusion.evaluate_modes(128, np.array([x]))).item()

        return quad(evaluate_integrand, 0, end, epsabs=1e-5, limit=200)[0]

    pressures = diffusion.SIMULATOR(xi, np.empty((1, row_count, 0)), rng).ravel()
    assert pressures[2] == pytest.approx(
        2 * integrate_resistance(3 / (row_count + 1)) / integrate_resistance(1), abs=1e-4
    )


def test_gillespie_matches_the_moments_of_a_pure_death_process(rng):
    rates = np.tile([0, 0.5, 0, 0], (4000, 1))
    _, solution = lotka_volterra.SIMULATOR.predict(rates, np.empty(0), rng)
    alive, survival = solution["predators"][:, 5] + 1, np.exp(-0.5)  # just before the next event
    assert alive.mean() == pytest.approx(50 * survival, rel=0.01)
    assert alive.var() == pytest.approx(50 * survival * (1 - survival), rel=0.1)
    assert (solution["prey"] == 100).all()


def test_an_exploding_population_is_discarded(rng):
    values = lotka_volterra.SIMULATOR(np.array([[0, 0, 2.0, 0], [0, 1, 0, 0]]), np.empty(0), rng)
    assert np.isfinite(values).all(axis=(1, 2)).tolist() == [False, True]
