"""Matrix products in 16-bit integers, which x86 CPUs multiply twice as fast as float32.

Both operands of a dot product are scaled to a Euclidean norm just under 2¹⁵ and rounded. By the
Cauchy–Schwarz inequality, no sum can then overflow 32 bits, for any input on any CPU. The error's
standard deviation is 1.2e-5 times the product of the two norms.

A quantized operand is a sequence of 32-bit words: its values in pairs, then its float32 scale.
The left operand is a matrix of such rows. The right operand has one in each lane of its vectors.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from eitflow.numerics.simd import (
    CPU_FEATURES,
    FLOATS,
    INTEGERS,
    LANE_COUNT,
    VECTOR,
    broadcast,
    compute_sqrt,
    emit_broadcast,
)
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile, jit_helper, jit_intrinsic

PANEL_ROW_COUNT = 4
"""The number of rows of the left operand that `multiply_panel` multiplies at once."""

_QUANTIZED_NORM = np.float32(32766)
_MIN_SQUARED_NORM = np.float32(1e-30)
_MAX_ZERO_ROW_SCALE = 2 * np.sqrt(_MIN_SQUARED_NORM) / _QUANTIZED_NORM
_ROUNDING_OFFSET = 1.5 * 2**23
"""Adding this to a float32 rounds it, and leaves the integer in the mantissa's low bits."""
_PAIRS = ir.VectorType(ir.IntType(16), 2 * LANE_COUNT)
_WIDE_PAIRS = ir.VectorType(ir.IntType(32), 2 * LANE_COUNT)
_PMADDWD_NAME = {16: "llvm.x86.avx2.pmadd.wd", 32: "llvm.x86.avx512.pmaddw.d.512"}[LANE_COUNT]
_PMADDWD_TYPE = ir.FunctionType(
    ir.VectorType(ir.IntType(32), LANE_COUNT // 2), 2 * [ir.VectorType(ir.IntType(16), LANE_COUNT)]
)


def count_words(width: int) -> int:
    """Return the length of a quantized operand of `width` values."""
    return (width + 1) // 2 + 1


def pad_row_count(row_count: int) -> int:
    """Round `row_count` up to whole panels."""
    return row_count + -row_count % PANEL_ROW_COUNT


@jit_compile
def quantize_rows(matrix: Array, words: Array) -> None:
    """Write the rows of `matrix`, (row, value), consecutively to the zeroed, flat `words`."""
    integers, word_count = words.view(np.int16), np.uint64((matrix.shape[1] + 1) // 2 + 1)
    for row in range(np.uint64(len(matrix))):
        squared_norm = _MIN_SQUARED_NORM
        for index in range(matrix.shape[1]):
            squared_norm += matrix[row, index] * matrix[row, index]
        scale = np.sqrt(squared_norm) / _QUANTIZED_NORM
        start = np.uint64(2 * row * word_count)
        for index in range(matrix.shape[1]):
            rounded = np.float32(matrix[row, index] / scale + np.float32(_ROUNDING_OFFSET))
            integers[start + np.uint64(index)] = np.float32(rounded).view(np.int32)
        words[np.int64((row + 1) * word_count) - 1] = scale


@jit_helper
def quantize_lanes(values: Array, words: Array) -> None:
    """Quantize each lane of the vectors `values`, and write the leading vectors of `words`."""
    squared_norm, width = broadcast(_MIN_SQUARED_NORM), len(values)
    for index in range(width):
        squared_norm += values[index] * values[index]
    scale = compute_sqrt(squared_norm) / _QUANTIZED_NORM
    inverse, pair_count = 1 / scale, (width + 1) // 2
    for pair in range(pair_count):
        # An odd width repeats its last value, which the left operand multiplies by zero.
        first, second = values[2 * pair], values[min(2 * pair + 1, width - 1)]
        words[pair] = _pack_pair(first * inverse, second * inverse)
    words[pair_count] = scale


@jit_helper
def is_zero_panel(words: Array, start: int, word_count: int) -> bool:
    """Return whether the PANEL_ROW_COUNT rows from index `start` of `words` are all zero."""
    for row in range(1, PANEL_ROW_COUNT + 1):
        if not words[np.uint64(start + row * word_count - 1)] <= _MAX_ZERO_ROW_SCALE:
            return False
    return True


@jit_intrinsic
def multiply_panel(
    _: Any, words: Any, start: Any, word_count: Any, vectors: Any, source: Any
) -> Any:
    """Multiply PANEL_ROW_COUNT rows by a right operand, and return one vector for each row.

    The rows begin at index `start` of `words`, and the right operand at `source` of `vectors`.
    Each has the length `word_count`.
    """
    result_type = types.UniTuple(VECTOR, PANEL_ROW_COUNT)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        left = context.make_array(words)(context, builder, args[0]).data
        right = builder.gep(context.make_array(vectors)(context, builder, args[3]).data, [args[4]])
        rows = [builder.gep(left, [args[1]])]
        while len(rows) < PANEL_ROW_COUNT:
            rows.append(builder.gep(rows[-1], [args[2]]))
        pair_count = builder.sub(args[2], args[2].type(1))
        return context.make_tuple(
            builder, result_type, _emit_panel(builder, rows, right, pair_count)
        )

    return result_type(words, types.intp, types.intp, vectors, types.intp), emit


def _emit_panel(builder: Any, rows: list[Any], right: Any, pair_count: Any) -> list[Any]:
    def load_operands(index: Any) -> list[tuple[Any, Any]]:
        vector = builder.load(builder.gep(right, [index]), align=4)
        words = (builder.load(builder.gep(row, [index])) for row in rows)
        return [(emit_broadcast(builder, word), vector) for word in words]

    totals = [cgutils.alloca_once_value(builder, INTEGERS(None)) for _ in rows]
    with cgutils.for_range(builder, pair_count) as loop:
        for total, operands in zip(totals, load_operands(loop.index), strict=True):
            products = _emit_pair_products(builder, *operands)
            builder.store(builder.add(builder.load(total), products), total)
    return [
        builder.fmul(builder.sitofp(builder.load(total), FLOATS), builder.fmul(*scales))
        for total, scales in zip(totals, load_operands(pair_count), strict=True)
    ]


def _emit_pair_products(builder: Any, *operands: Any) -> Any:
    """Emit a₀b₀ + a₁b₁ in each lane. Only some LLVM versions would find pmaddwd by themselves."""

    def select_lanes(vector: Any, indices: range, second: Any = None) -> Any:
        mask = ir.VectorType(ir.IntType(32), len(indices))(list(indices))
        return builder.shuffle_vector(vector, second or vector, mask)

    pairs = [builder.bitcast(operand, _PAIRS) for operand in operands]
    if "+avx2" not in CPU_FEATURES:
        products = builder.mul(*(builder.sext(x, _WIDE_PAIRS) for x in pairs))
        return builder.add(*(select_lanes(products, range(i, 2 * LANE_COUNT, 2)) for i in (0, 1)))
    function = cgutils.get_or_insert_function(builder.module, _PMADDWD_TYPE, _PMADDWD_NAME)
    low, high = (
        builder.call(function, [select_lanes(x, range(start, start + LANE_COUNT)) for x in pairs])
        for start in (0, LANE_COUNT)
    )
    return select_lanes(low, range(LANE_COUNT), high)


@jit_intrinsic
def _pack_pair(_: Any, first: Any, second: Any) -> Any:
    """Round two vectors to 16-bit integers, and return them as one vector of words."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        offset = FLOATS(_ROUNDING_OFFSET)
        low, high = (builder.bitcast(builder.fadd(x, offset), INTEGERS) for x in args)
        words = builder.or_(builder.and_(low, INTEGERS(0xFFFF)), builder.shl(high, INTEGERS(16)))
        return builder.bitcast(words, FLOATS)

    return VECTOR(VECTOR, VECTOR), emit
