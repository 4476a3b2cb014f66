"""Exact per-row medians by counting, which vectorizes and, unlike sorting, moves no data.

The row's mean and standard deviation put the first estimate within a few ranks of the median, so
the search takes about six passes over the row.
"""

import numpy as np

from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile, jit_helper, jit_inline

MAGNITUDE_BITS = 2**31 - 1


@jit_compile
def compute_moments(values: Array) -> Array:
    """Return the median, mean and standard deviation of float32 rows: (row, sample) -> (3, row)."""
    row_count, sample_count = values.shape
    moments = np.empty((3, row_count), np.float32)
    for index in range(row_count):
        row = values[index]
        total, sum_of_squares = np.float32(0), np.float32(0)
        for sample in range(sample_count):
            total += row[sample]
        mean = np.float32(total / sample_count)
        for sample in range(sample_count):
            sum_of_squares += (row[sample] - mean) * (row[sample] - mean)
        std = np.float32(np.sqrt(sum_of_squares / sample_count))
        moments[0, index] = _find_median(row, mean, std)
        moments[1, index], moments[2, index] = mean, std
    return moments


@jit_compile
def compute_medians(values: Array, mean: Array, std: Array) -> Array:
    """Return the upper median of each row of float32 `values`: (row, sample) -> (row,).

    `mean` and `std`, of shape (row,), affect only the speed of the search.
    """
    medians = np.empty(len(values), np.float32)
    for index in range(len(values)):
        medians[index] = _find_median(values[index], mean[index], std[index])
    return medians


@jit_inline
def _find_median(row: Array, mean: np.float32, std: np.float32) -> np.float32:
    """Apply Newton's method, safeguarded by bisection, to the count of values below an estimate.

    The bracket is held as integer sort keys, which guarantees termination for any input.
    """
    bits, rank = row.view(np.int32), len(row) // 2
    spacing = np.sqrt(2 * np.pi) * std / len(row)  # between a Gaussian's central order statistics
    low, high, estimate = -(2**31), 2**31, np.float32(mean)
    while high - low > 1:
        key = int(_to_sort_key(np.float32(estimate).view(np.int32)))
        if not low < key < high:
            key = (low + high) // 2
            estimate = _from_sort_key(key)
        count_below = _count_below(bits, np.int32(key))
        if count_below == rank:
            next_key = key + int(_find_gap_above(bits, np.int32(key)))
            if key < 0 <= next_key:
                next_key = int(_find_gap_above(bits, np.int32(0)))
            return _from_sort_key(next_key)
        low, high = (key, high) if count_below < rank else (low, key)
        estimate = np.float32(estimate + (rank - count_below) * spacing)
        spacing *= 1.1  # crosses a wide gap between values in few steps
    return _from_sort_key(low)


@jit_inline
def _to_sort_key(bits: np.int32) -> np.int32:
    """Map float32 bits to an int32 with the same ordering. The map is its own inverse."""
    return np.int32(bits ^ _get_sort_mask(bits))


@jit_inline
def _get_sort_mask(key: np.int32) -> np.int32:
    """Return the XOR mask that gives the sort keys of all values with the sign of `key`."""
    return np.int32((key >> 31) & MAGNITUDE_BITS)


@jit_inline
def _from_sort_key(key: int) -> np.float32:
    return np.int32(_to_sort_key(np.int32(key))).view(np.float32)


@jit_helper
def _count_below(bits: Indices, key: np.int32) -> np.int32:
    mask, count = _get_sort_mask(key), np.int32(0)
    for index in range(len(bits)):
        count = np.int32(count + (np.int32(bits[index] ^ mask) < key))
    return count


@jit_helper
def _find_gap_above(bits: Indices, key: np.int32) -> np.uint32:
    """Return the distance from `key` up to the next sort key, if that has the sign of `key`."""
    mask, gap = _get_sort_mask(key), np.uint32(2**32 - 1)
    for index in range(len(bits)):
        gap = min(gap, np.uint32((bits[index] ^ mask) - key))  # smaller keys wrap around
    return gap
