import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from eitflow.numerics.medians import compute_medians, compute_moments
from eitflow.numerics.quantiles import compute_quantiles

float32_values = st.floats(allow_nan=False, width=32)


def compute_sorted_medians(values):
    return np.sort(values)[:, values.shape[1] // 2]


@settings(deadline=None)
@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=40), elements=float32_values),
    st.floats(width=32),
    st.floats(width=32),
)
def test_medians_are_exact_for_any_initial_estimate(values, mean, std):
    means, stds = (np.full(len(values), value, np.float32) for value in (mean, std))
    medians = compute_medians(values, means, stds)
    np.testing.assert_array_equal(medians, compute_sorted_medians(values))


@pytest.mark.parametrize("sample_count", [2, 101, 1000])
def test_moments_match_numpy(sample_count):
    values = np.random.default_rng(0).standard_t(3, (50, sample_count)).astype(np.float32)
    median, mean, std = compute_moments(values)
    np.testing.assert_array_equal(median, compute_sorted_medians(values))
    np.testing.assert_allclose([mean, std], [values.mean(axis=1), values.std(axis=1)], atol=1e-5)


@pytest.mark.parametrize("method", ["linear", "weibull"])
@pytest.mark.parametrize("shape", [(2,), (101,), (30, 4, 3)])
def test_quantiles_match_numpy_and_leave_the_samples_unchanged(method, shape):
    samples, levels = np.random.default_rng(0).normal(size=shape), (0, 0.05, 0.5, 0.95, 1)
    original = samples.copy()
    quantiles = compute_quantiles(samples, levels, method=method)
    np.testing.assert_allclose(quantiles, np.quantile(samples, levels, axis=0, method=method))
    np.testing.assert_array_equal(samples, original)
