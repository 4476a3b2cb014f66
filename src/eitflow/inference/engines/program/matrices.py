"""The matrices in one of the graph's outputs, and their positions once they are quantized."""

import numpy as np

from eitflow.numerics.int16_products import count_words, pad_row_count, quantize_rows
from eitflow.runtime.arrays import Array


class MatrixTable:
    def __init__(self) -> None:
        self._starts: dict[tuple[int, int, int], int] = {}
        self._word_count = 0

    def locate_matrix(self, offset: int, height: int, width: int) -> int:
        """Return the first word of the matrix at `offset` of the output, adding it if new."""
        if (offset, height, width) not in self._starts:
            self._starts[offset, height, width] = self._word_count
            self._word_count += pad_row_count(height) * count_words(width)
        return self._starts[offset, height, width]

    def quantize_matrices(self, output: Array) -> Array:
        """Return the words of all matrices. Raise ValueError if the flat `output` is too short."""
        words = np.zeros(self._word_count, np.float32)
        for (offset, height, width), start in self._starts.items():
            matrix = output[offset : offset + height * width].reshape(height, width)
            quantize_rows(matrix, words[start:])
        return words
