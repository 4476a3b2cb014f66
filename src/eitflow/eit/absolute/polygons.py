"""Scanline rasterization of many polygons, reduced to counts without storing an image of each.

A pixel is one word with a bit for each of 32 samples, so one pass over the image fills them all.
"""

from typing import Any, NamedTuple

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.runtime.jit import jit_compile, jit_helper, jit_intrinsic

_WORD_BITS = 32
_BYTE_LOW_BITS = np.uint32(0x01010101)
_WORDS_PER_BYTE_COUNTER = 224  # under 256, in whole vectors


class _Buffers(NamedTuple):
    """Allocated in Python, as numba is slow to compile allocations."""

    directions: Array
    """(2, vertex): the cosines and sines of the angles."""
    edge_floats: Array
    edge_indices: Indices
    crossings: Indices
    """(grid + 1, grid + 1): the last row and column take the crossings beyond the image."""
    coverage: Indices
    """(pixel,)"""


def count_polygon_coverage(
    centers: Array, radii: Array, theta: Array, mask: Mask
) -> tuple[Indices, Indices]:
    """Rasterize each sample's union of polygons, within `mask` (grid, grid).

    `centers` is (sample, polygon, 2), and `radii` is (sample, polygon, vertex) at angles `theta`.
    Return the number of samples that cover each pixel (grid, grid), and of pixels in each sample.
    """
    grid = len(mask)
    sample_counts, pixel_counts = np.zeros(grid * grid, np.int32), np.zeros(len(radii), np.int32)
    buffers = _Buffers(
        directions=np.array([np.cos(theta), np.sin(theta)], np.float32),
        edge_floats=np.empty((4, len(theta) + 1), np.float32),
        edge_indices=np.empty((4, len(theta)), np.uint32),
        crossings=np.zeros((grid + 1, grid + 1), np.uint32),
        coverage=np.zeros(grid * grid, np.uint32),
    )
    _count_coverage(centers, radii, mask, buffers, sample_counts, pixel_counts)
    return sample_counts.reshape(grid, grid), pixel_counts


@jit_compile
def _count_coverage(
    centers: Array,
    radii: Array,
    mask: Mask,
    buffers: _Buffers,
    sample_counts: Indices,
    pixel_counts: Indices,
) -> None:
    for start in range(0, len(radii), _WORD_BITS):
        stop = start + _WORD_BITS
        for polygon in range(radii.shape[1]):
            _mark_crossings(centers[start:stop], radii[start:stop], polygon, buffers)
            _fill_interior(buffers.crossings, mask, buffers.coverage)
        _count_bits(buffers.coverage, sample_counts, pixel_counts[start:stop])


@jit_helper
def _mark_crossings(centers: Array, radii: Array, polygon: int, buffers: _Buffers) -> None:
    """Toggle a sample's bit below each crossing of its `polygon` with a column of pixel centers."""
    directions, floats, indices, crossings, _ = buffers
    grid, edge_count, cos, sin = len(crossings) - 1, radii.shape[2], directions[0], directions[1]
    scale, origin = np.float32(grid / 2), np.float32((grid - 1) / 2)
    x, y, slope, first_y = floats[0], floats[1], floats[2], floats[3]
    first_row, first_column, column_count, long_edges = (
        indices[0],
        indices[1],
        indices[2],
        indices[3],
    )
    for sample in range(len(radii)):
        center_x, center_y = centers[sample, polygon, 0], centers[sample, polygon, 1]
        for vertex in range(edge_count):
            x[vertex] = origin + scale * (center_x + radii[sample, polygon, vertex] * cos[vertex])
            y[vertex] = origin - scale * (center_y + radii[sample, polygon, vertex] * sin[vertex])
        x[edge_count], y[edge_count] = x[0], y[0]
        # Most edges cross one column or none, so a vectorized loop finds their first crossings.
        for edge in range(edge_count):
            start, stop = _round_up(x[edge], grid), _round_up(x[edge + 1], grid)
            first_column[edge], column_count[edge] = min(start, stop), abs(stop - start)
            slope[edge] = (y[edge + 1] - y[edge]) / (x[edge + 1] - x[edge])
            first_y[edge] = y[edge] + slope[edge] * (np.float32(min(start, stop)) - x[edge])
            first_row[edge] = _round_up(first_y[edge], grid)
        bit = np.uint32(1 << sample)
        long_edge_count = np.uint32(0)
        for edge in range(edge_count):
            has_crossing = np.uint32(column_count[edge] > 0)
            crossings[first_row[edge], first_column[edge]] ^= bit * has_crossing
            long_edges[long_edge_count] = edge
            long_edge_count += np.uint32(column_count[edge] > 1)
        for index in range(long_edge_count):
            edge = long_edges[index]
            for step in range(1, column_count[edge]):
                row = _round_up(first_y[edge] + slope[edge] * np.float32(step), grid)
                crossings[row, first_column[edge] + step] ^= bit


@jit_helper
def _fill_interior(crossings: Indices, mask: Mask, coverage: Indices) -> None:
    """Set the bits of `coverage` that are inside by the even-odd rule, and clear `crossings`."""
    grid = len(mask)
    parity = crossings[grid]  # This row has only the crossings below the image.
    for column in range(grid):
        parity[column] = 0
    for row in range(grid):
        coverage_row = coverage[row * grid :]
        for column in range(grid):
            parity[column] ^= crossings[row, column]
            crossings[row, column] = 0
            coverage_row[column] |= parity[column] * np.uint32(mask[row, column])


@jit_helper
def _count_bits(coverage: Indices, sample_counts: Indices, pixel_counts: Indices) -> None:
    """Count the bits of `coverage` by pixel and by sample, and clear them."""
    # The casts keep the SIMD lanes at 32 bits, which numba would otherwise widen.
    for start in range(0, len(coverage), _WORDS_PER_BYTE_COUNTER):
        words = coverage[start : start + _WORDS_PER_BYTE_COUNTER]
        for bit in range(8):
            byte_counters = np.uint32(0)
            for index in range(len(words)):
                bits = np.uint32(words[index] >> np.uint32(bit & 7)) & _BYTE_LOW_BITS
                byte_counters = np.uint32(byte_counters + bits)
            for sample in range(bit, len(pixel_counts), 8):
                pixel_counts[sample] += (byte_counters >> (sample - bit)) & 255
    for pixel in range(len(coverage)):
        sample_counts[pixel] += _count_set_bits(coverage[pixel])
        coverage[pixel] = 0


@jit_helper
def _round_up(coordinate: float, grid: int) -> np.int32:
    """Return the ceiling of `coordinate`, clamped to [0, `grid`] even if it is NaN."""
    ceiling = np.ceil(coordinate) if coordinate > 0 else np.float32(0)
    return np.int32(ceiling if ceiling < np.float32(grid) else np.float32(grid))


@jit_intrinsic
def _count_set_bits(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, args: builder.ctpop(args[0])
