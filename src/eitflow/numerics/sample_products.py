"""Products of a fixed matrix with many samples, in 16-bit integers."""

import numpy as np

from eitflow.numerics.int16_products import (
    PANEL_ROW_COUNT,
    count_words,
    multiply_panel,
    pad_row_count,
    quantize_lanes,
    quantize_rows,
)
from eitflow.numerics.simd import LANE_COUNT, allocate_vectors, view_vectors
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile


class QuantizedMatrix:
    """A matrix, (row, column), that multiplies samples in the form of its `words`."""

    def __init__(self, matrix: Array) -> None:
        self.row_count, column_count = matrix.shape
        self.words = np.zeros((pad_row_count(len(matrix)), count_words(column_count)), np.float32)
        quantize_rows(np.ascontiguousarray(matrix, np.float32), self.words.ravel())
        self._columns = np.arange(column_count)[None]

    def multiply_samples(self, samples: Array) -> Array:
        """Return the matrix times each sample: (sample, column) -> (row, sample)."""
        tiles = quantize_samples(samples, self._columns)
        products = np.empty((self.row_count, len(samples)), np.float32)
        panel = allocate_vectors(PANEL_ROW_COUNT, len(tiles))
        _multiply_tiles(self.words, tiles, panel, products)
        return products


def quantize_samples(samples: Array, column_groups: Indices) -> Array:
    """Quantize each group of columns of `samples`, (sample, column), as a right operand.

    `column_groups` is (group, width). The result is (tile, group, word, lane), with one sample in
    each lane and zeros in the spare lanes of the last tile.
    """
    group_count, width = column_groups.shape
    if column_groups.max() >= samples.shape[1]:
        raise ValueError(f"`samples` of shape {samples.shape} lack column {column_groups.max()}")
    tiles = allocate_vectors(-(-len(samples) // LANE_COUNT), group_count, count_words(width))
    samples = np.ascontiguousarray(samples, np.float32)
    _quantize_tiles(samples, column_groups.astype(np.uint32), allocate_vectors(width), tiles)
    return tiles


@jit_compile
def _quantize_tiles(samples: Array, column_groups: Indices, lanes: Array, tiles: Array) -> None:
    for tile in range(len(tiles)):
        block = samples[tile * LANE_COUNT :]
        for group in range(len(column_groups)):
            for lane in range(LANE_COUNT):
                for index in range(len(lanes)):
                    column = column_groups[group, index]
                    lanes[index, lane] = block[lane, column] if lane < len(block) else 0
            quantize_lanes(view_vectors(lanes), view_vectors(tiles[tile, group]))


@jit_compile
def _multiply_tiles(words: Array, tiles: Array, panel: Array, products: Array) -> None:
    """Fill `products`, (row, sample), by way of the padded `panel`, (row, tile, lane)."""
    word_count, tile_count = words.shape[1], panel.shape[1]
    vectors, padded_rows = view_vectors(panel), panel.reshape(PANEL_ROW_COUNT, -1)
    for start in range(0, len(products), PANEL_ROW_COUNT):
        for tile in range(tile_count):
            rows = multiply_panel(
                words, start * word_count, word_count, view_vectors(tiles), tile * word_count
            )
            for row in range(PANEL_ROW_COUNT):
                vectors[np.uint64(row * tile_count + tile)] = rows[row]
        for row in range(min(PANEL_ROW_COUNT, len(products) - start)):
            for sample in range(products.shape[1]):
                products[np.uint64(start + row), sample] = padded_rows[row, sample]
