"""16-bit products meet their error bound, and cannot overflow."""

import numba
import numpy as np
import pytest

from eitflow.numerics.int16_products import (
    PANEL_ROW_COUNT,
    count_words,
    multiply_panel,
    quantize_lanes,
    quantize_rows,
)
from eitflow.numerics.sample_products import QuantizedMatrix
from eitflow.numerics.simd import CPU_FEATURES, LANE_COUNT, allocate_vectors, view_vectors


@numba.njit
def multiply_lanes(words, word_count, lanes, right_words, out):
    quantize_lanes(view_vectors(lanes), view_vectors(right_words))
    products = multiply_panel(words, 0, word_count, view_vectors(right_words), 0)
    for row in range(PANEL_ROW_COUNT):
        view_vectors(out)[row] = products[row]


def multiply_matrices(left, right):
    """Multiply `left`, (PANEL_ROW_COUNT, width), by `right`, (width, LANE_COUNT)."""
    width = len(right)
    words = np.zeros(PANEL_ROW_COUNT * count_words(width), np.float32)
    quantize_rows(left.astype(np.float32), words)
    right_words, out = allocate_vectors(count_words(width)), allocate_vectors(PANEL_ROW_COUNT)
    multiply_lanes(words, count_words(width), right.astype(np.float32), right_words, out)
    return out


@pytest.mark.parametrize("width", [1, 2, 37, 600])
def test_error_is_relative_to_each_rows_and_each_lanes_norm(width):
    rng = np.random.default_rng(0)
    left = rng.standard_normal((PANEL_ROW_COUNT, width)) * np.logspace(-6, 6, 4)[:, None]
    right = rng.standard_normal((width, LANE_COUNT)) * np.logspace(-6, 6, LANE_COUNT)
    norms = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=0))
    assert np.abs((multiply_matrices(left, right) - left @ right) / norms).max() < 6e-5


@pytest.mark.parametrize("width", [1, 2, 4096])
@pytest.mark.parametrize("sign", [1, -1])
def test_parallel_operands_do_not_overflow(width, sign):
    left, right = -np.ones((PANEL_ROW_COUNT, width)), np.full((width, LANE_COUNT), sign)
    np.testing.assert_allclose(multiply_matrices(left, right), -sign * width, rtol=1e-3)


def test_zero_and_nan_stay_in_their_lane():
    right = np.ones((5, LANE_COUNT))
    right[:, 0], right[2, 1] = 0, np.nan
    products = multiply_matrices(np.ones((PANEL_ROW_COUNT, 5)), right)
    np.testing.assert_allclose(products[0, :3], [0, np.nan, 5], rtol=1e-4)


@pytest.mark.parametrize("sample_count", [1, LANE_COUNT, 3 * LANE_COUNT + 5])
def test_matrix_multiplies_any_number_of_samples(sample_count):
    rng = np.random.default_rng(0)
    matrix, samples = rng.standard_normal((10, 7)), rng.standard_normal((sample_count, 7))
    products = QuantizedMatrix(matrix).multiply_samples(samples)
    np.testing.assert_allclose(products, matrix @ samples.T, atol=5e-4)


def test_samples_with_too_few_columns_are_rejected():
    with pytest.raises(ValueError, match="lack column 6"):
        QuantizedMatrix(np.ones((4, 7))).multiply_samples(np.ones((3, 6)))


@pytest.mark.skipif("+avx2" not in CPU_FEATURES, reason="the instructions are x86's")
def test_products_compile_to_16_bit_instructions():
    multiply_matrices(np.ones((PANEL_ROW_COUNT, 2)), np.ones((2, LANE_COUNT)))
    assembly = multiply_lanes.inspect_asm(multiply_lanes.signatures[0])
    assert "vpmaddwd" in assembly or "vpdpwssd" in assembly
    assert "vpmulld" not in assembly
