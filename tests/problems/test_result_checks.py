"""Observations beyond the prior, failed simulations and posteriors with distant modes."""

import numpy as np
import pytest

import eitflow
from eitflow.api import open_model
from eitflow.problems.prior import PriorTransform
from eitflow.problems.spec import Marginal
from eitflow_training.tasks.problem.scoring import iter_test_cases
from eitflow_training.train import train_bundle
from eitflow_training.user_problem import read_problem

PROBLEM = """
import numpy as np
prior = {"big": {"uniform": [1e5, 1e7]}, "positive": {"uniform": [0, 5]}}
recipe = {"network": {"steps": 1}, "budgets": {"quick": {"examples": 60_000}}}
def simulate(p, rng):
    values = rng.normal(p[:, [0, 1, 1]], [1e5, 0.1, 0.1])
    return np.where(p[:, :1] > 8e6, np.nan, values)
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("problem") / "scales.py"
    path.write_text(PROBLEM)
    recipe, task = read_problem(path)
    return open_model(train_bundle(recipe, "quick", path.parent, task=task))


def get_codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(("value", "bound"), [(-1, 0), (-30, 0), (6, 5)])
def test_samples_pile_up_at_the_bound_that_the_observation_passes(model, value, bound):
    result = model.posterior([4e6, value, value])
    assert "outside_prior" in get_codes(result)
    assert np.quantile(np.abs(result.samples[:, 1] - bound), 0.95) < 0.25
    assert result.mean[0] == pytest.approx(4e6, rel=0.1)


def test_values_that_contradict_each_other_are_a_poor_fit(model):
    assert get_codes(model.posterior([4e6, 2, 2])) == []
    assert get_codes(model.posterior([4e6, 1.5, 3])) == ["poor_fit"]
    assert model.manifest.scores["poor_fit_rate"] < 0.02


def test_a_posterior_beside_failed_simulations_has_a_warning(model):
    assert "failed_simulations" in get_codes(model.posterior([8e6, 2, 2]))
    assert model.manifest.scores["failed_simulation_rate"] == pytest.approx(0.2, abs=0.1)


def test_samples_beyond_a_bound_follow_the_truncated_normal():
    """N(−1, 0.05²) on x > 0 is nearly exponential, with the mean 0.05² / 1."""
    prior = PriorTransform({"x": Marginal(uniform=(0, 5))})
    values = np.random.default_rng(0).normal(-1, 0.05, (4000, 1))
    parameters = prior(prior.from_bounded((values / 5 - 0.5) * 12**0.5))
    assert parameters.mean() == pytest.approx(0.0025, rel=0.1)


def test_seir_samples_the_far_end_of_a_ridge():
    """In these cases the truth is over 4 sd from the flow's samples around the best mode."""
    seir = eitflow.load("seir")
    cases = list(iter_test_cases(seir.problem, 150, np.random.default_rng(0)))
    for truth, request in (cases[82], cases[110]):
        result = seir.posterior(**request)
        assert np.abs((truth - result.mean) / result.std)[:2].max() < 3
