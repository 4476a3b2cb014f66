"""Executes a program on LANE_COUNT samples at a time, whose values then stay in the CPU's cache."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from eitflow.numerics.int16_products import (
    PANEL_ROW_COUNT,
    is_zero_panel,
    multiply_panel,
    quantize_lanes,
)
from eitflow.numerics.sigmoid import multiply_by_sigmoid
from eitflow.numerics.simd import (
    LANE_COUNT,
    transpose_from_lanes,
    transpose_to_lanes,
    view_vectors,
)
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile, jit_helper


class Opcode(IntEnum):
    CONSTANT_LINEAR = 0
    LINEAR = 1
    QUANTIZE = 2
    SCALE = 3
    SHIFT = 4
    ADD = 5
    SILU = 6
    LOAD = 7
    """Reads its result from the memo."""
    STORE = 8
    """Writes its source to the memo."""


class Operands(NamedTuple):
    """The arrays into which an instruction's operand is an index."""

    constant_words: Array
    frame_words: Array
    parameters: Array


@jit_compile
def execute_program(
    instructions: Indices, operands: Operands, memo: Array, vectors: Array, samples: Array
) -> None:
    """Replace the noise in the leading columns of `samples` with the last instruction's result.

    `memo` is (tile, vector, lane). `vectors`, (vector, lane), is scratch memory, and the noise is
    loaded at its index 0.
    """
    dimension, result = instructions[-1, 1], instructions[-1, 2]
    for tile in range(len(memo)):
        transpose_to_lanes(samples, tile * LANE_COUNT, vectors[:dimension])
        _execute_instructions(
            instructions, operands, view_vectors(memo[tile]), view_vectors(vectors)
        )
        transpose_from_lanes(vectors[result : result + dimension], samples, tile * LANE_COUNT)


@jit_helper
def _execute_instructions(
    instructions: Indices, operands: Operands, memo: Array, vectors: Array
) -> None:
    constant_words, frame_words, parameters = operands
    for index in range(len(instructions)):
        opcode, width, destination, source, operand, word_count = instructions[index]
        x, result = vectors[source : source + width], vectors[destination:]
        if opcode == Opcode.QUANTIZE:
            quantize_lanes(x, result)
        elif opcode == Opcode.CONSTANT_LINEAR or opcode == Opcode.LINEAR:
            words = frame_words if opcode == Opcode.LINEAR else constant_words
            for row in range(0, width, PANEL_ROW_COUNT):
                start = operand + row * word_count
                if is_zero_panel(words, start, word_count):  # A coupling masks most of its rows.
                    for offset in range(PANEL_ROW_COUNT):
                        result[np.uint64(row + offset)] = np.float32(0)
                    continue
                products = multiply_panel(words, start, word_count, vectors, source)
                for offset in range(PANEL_ROW_COUNT):
                    result[np.uint64(row + offset)] = products[offset]
        elif opcode == Opcode.SCALE:
            for row in range(width):
                result[row] = x[row] * parameters[np.uint64(operand + row)]
        elif opcode == Opcode.SHIFT:
            for row in range(width):
                result[row] = x[row] + parameters[np.uint64(operand + row)]
        elif opcode == Opcode.ADD:
            for row in range(width):
                result[row] = x[row] + vectors[np.uint64(operand + row)]
        elif opcode == Opcode.SILU:
            for row in range(width):
                result[row] = multiply_by_sigmoid(x[row], x[row])
        elif opcode == Opcode.LOAD:
            for row in range(width):
                result[row] = memo[np.uint64(operand + row)]
        else:
            for row in range(width):
                memo[np.uint64(operand + row)] = x[row]
