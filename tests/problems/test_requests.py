import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow import InputError

SEIR_REQUEST = {"observation": [[1.0, 0.1], [11.0, 2.0]], "design": [[1.0], [2.0]], "noise": 0.2}


def assert_in_support(model, samples):
    marginals = [
        marginal for marginal in model.problem.spec.prior.values() for _ in range(marginal.count)
    ]
    assert np.isfinite(samples).all()
    for marginal, column in zip(marginals, samples.T.astype(float), strict=True):
        low, high = marginal.uniform or (-np.inf, np.inf)
        values = np.log(column) if marginal.log else column
        assert low <= values.min() <= values.max() <= high


def test_example_result_is_complete_and_reproducible(model):
    result = model.posterior(**model.example)
    assert result.samples.shape == (1000, len(result.parameters))
    assert result.warnings == []
    band = result.predictive
    assert band.median.shape == result.observation.shape
    assert np.mean((band.low <= result.observation) & (result.observation <= band.high)) >= 0.5
    np.testing.assert_allclose(result.quantiles["0.5"], np.median(result.samples, 0), 1e-5, 1e-6)
    np.testing.assert_array_equal(model.posterior(**model.example).samples, result.samples)
    assert model.manifest.name in repr(result)


def test_result_can_be_plotted(model):
    figure = model.posterior(**model.example, samples=100).plot()
    figure.draw_without_rendering()
    assert sum("90%" in axes.get_title() for axes in figure.axes) >= 2


@pytest.mark.parametrize("factor", [-50, 1e3, 1e12])
def test_outlying_observation_warns_and_stays_in_the_support(model, factor):
    observation = np.array(model.example["observation"]) * factor
    result = model.posterior(**model.example | {"observation": observation}, samples=200)
    assert "outside_prior" in [warning.code for warning in result.warnings]
    assert_in_support(model, result.samples)


@pytest.mark.parametrize("name", ["nonlinear", "seir", "darcy"])
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32), row_count=st.integers(1, 16))
def test_result_is_invariant_to_row_order(load_model, name, seed, row_count):
    model, rng = load_model(name), np.random.default_rng(seed)
    spec = model.problem.spec
    design = model.problem.sample_design(1, rng)[:, :row_count]
    values = model.problem.simulate(rng.standard_normal((1, 1, model.problem.dimension)), design)
    rows = {"observation": values[0, 0], "design": design[0, :, : len(spec.design)]}
    options = model.example | {"samples": 20}
    order = rng.permutation(row_count)
    samples = model.posterior(**options | rows).samples
    shuffled = model.posterior(**options | {field: table[order] for field, table in rows.items()})
    np.testing.assert_array_equal(shuffled.samples, samples)
    assert_in_support(model, samples)


def test_set_encoder_is_invariant_to_token_order(load_model):
    model, rng = load_model("seir"), np.random.default_rng(0)
    tokens = model.create_target(**model.example).features.reshape(16, -1)
    noise = rng.standard_normal((50, 6), np.float32)
    first, second = (
        model.engine.sample(t.ravel(), noise) for t in (tokens, rng.permutation(tokens))
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_inconsistent_observation_warns_of_a_poor_fit(load_model):
    request = {"observation": [0.2, 0.4], "design": [0.5, 0.5], "noise": 1e-3}
    assert [w.code for w in load_model("nonlinear").posterior(**request).warnings] == ["poor_fit"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"observation": [[1, 1]] * 17, "design": [[2]] * 17}, "17 rows, but model 'seir' was"),
        ({"observation": [], "design": []}, "0 rows"),
        ({"observation": [[1, 1, 1]] * 2}, "rows of [I, R]"),
        ({"observation": [[1, 1], [1]]}, "of equal length"),
        ({"observation": [[1, None], [1, 1]]}, "value [0, 1] is not a finite number"),
        ({"design": [[1.0]]}, "design has 1 rows and observation 2"),
        ({"design": [[1.0], [3.5]]}, "time is 3.5, but the model was trained from 1 to 3"),
        ({"design": None}, "needs design"),
        ({"noise": 5.0}, "noise is 5"),
        ({"boundary": [0.5, 0.5]}, "takes no boundary"),
    ],
)
def test_invalid_request_error_names_the_cause(load_model, change, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load_model("seir").posterior(**SEIR_REQUEST | change)


def test_warm_up_may_outlive_the_main_thread():
    """This happens when a service is stopped shortly after its first start."""
    program = """
import threading, eitflow
models = [eitflow.load(name) for name in ("seir", "darcy")]
def warm_up():
    threading.main_thread().join()
    print(len([model.warm_up() for model in models]))
threading.Thread(target=warm_up).start()
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("2\n", "")
