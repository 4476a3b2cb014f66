"""A float32 SIMD vector type for compiled functions.

Numba vectorizes simple loops only. With this type a kernel keeps many vectors in registers, and
LLVM maps each operation to the CPU's instructions. A vector supports +, -, * and /, and the
comparisons < and >, which give 1 or 0 in each lane. One operand may be a scalar.
Except for `allocate_vectors`, the functions here are for compiled code, and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile, jit_helper, jit_intrinsic

CPU_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
"""The instruction sets for which numba compiles, such as "+avx2"."""
LANE_COUNT = 32 if "+avx512bw" in CPU_FEATURES else 16
"""The length of a vector, which fills two registers."""

FLOATS = ir.VectorType(ir.FloatType(), LANE_COUNT)
INTEGERS = ir.VectorType(ir.IntType(32), LANE_COUNT)
Vector = Any

_CACHE_LINE_BYTES = 64


class _VectorType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, _: Any, other: Any) -> Any:
        """Allow a scalar to be assigned to a vector."""
        return Conversion.safe if other == types.float32 else None


VECTOR = _VectorType("Vector")
register_model(_VectorType)(partial(models.PrimitiveModel, be_type=FLOATS))


def allocate_vectors(*shape: int) -> Array:
    """Return uninitialized floats, (*`shape`, LANE_COUNT), that start on a cache line."""
    size = math.prod(shape) * LANE_COUNT
    buffer = np.empty(size + _CACHE_LINE_BYTES // 4, np.float32)
    start = -_get_address(buffer) % _CACHE_LINE_BYTES // 4
    return buffer[start : start + size].reshape(*shape, LANE_COUNT)


@jit_compile
def _get_address(array: Array) -> int:
    """Compiled, because `array.ctypes` takes ten times as long in Python."""
    return array.ctypes.data


def emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector with `scalar` in every lane."""
    zeros = ir.VectorType(scalar.type, LANE_COUNT)(None)
    first_lane = builder.insert_element(zeros, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, zeros, INTEGERS(None))


@jit_intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    """Return the vector with `scalar` in every lane."""
    return VECTOR(types.float32), lambda _, builder, __, args: emit_broadcast(builder, args[0])


@jit_intrinsic
def view_vectors(_: Any, floats: Any) -> Any:
    """View the C-contiguous `floats`, (..., LANE_COUNT), as a flat array of vectors."""
    result_type = types.Array(VECTOR, 1, "C", aligned=False)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source = context.make_array(floats)(context, builder, args[0])
        view, size = (
            context.make_array(result_type)(context, builder),
            cgutils.intp_t(4 * LANE_COUNT),
        )
        data = builder.bitcast(source.data, FLOATS.as_pointer())
        shape = [builder.udiv(source.nitems, cgutils.intp_t(LANE_COUNT))]
        # The view does not own its memory, so its slices need no reference counts.
        populate_array(view, data, shape, [size], size, meminfo=None)
        return view._getvalue()

    return result_type(floats), emit


@jit_helper
def transpose_to_lanes(rows: Array, start: int, lanes: Array) -> None:
    """Copy rows from index `start` to `lanes`, (column, lane). Spare lanes repeat the last row."""
    for lane in range(LANE_COUNT):
        row = np.uint64(min(start + lane, len(rows) - 1))
        for column in range(len(lanes)):
            lanes[column, lane] = rows[row, column]


@jit_helper
def transpose_from_lanes(lanes: Array, rows: Array, start: int) -> None:
    """Copy `lanes`, (column, lane), to the `rows` that exist from index `start`."""
    for lane in range(min(LANE_COUNT, len(rows) - start)):
        for column in range(len(lanes)):
            rows[np.uint64(start + lane), column] = lanes[column, lane]


@jit_intrinsic
def sum_lanes(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes of `vector`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        zero = ir.FloatType()(-0.0)
        return _emit_call(builder, "llvm.vector.reduce.fadd", zero.type, zero, args[0])

    return types.float32(VECTOR), emit


@jit_intrinsic
def compute_sqrt(_: Any, vector: Any) -> Any:
    """Return the square root of each lane of `vector`."""
    return VECTOR(VECTOR), lambda _, builder, __, args: _emit_call(
        builder, "llvm.sqrt", FLOATS, *args
    )


@lower_cast(types.float32, VECTOR)  # type: ignore[untyped-decorator]
def _cast_scalar(_: Any, builder: Any, __: Any, ___: Any, scalar: Any) -> Any:
    return emit_broadcast(builder, scalar)


def _emit_call(builder: Any, name: str, result_type: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result_type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANE_COUNT}f32")
    return builder.call(function, args, fastmath=("reassoc",))


def _emit_arithmetic(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    return getattr(builder, instruction)(left, right)


def _emit_comparison(relation: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(relation, left, right), FLOATS)


def _emit_selection(relation: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(relation, left, right), left, right)


def _register_operator(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    def infer_type(left: Any, right: Any) -> Any:
        return VECTOR if VECTOR in (left, right) else None

    def lower_operator(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (
            value
            if value_type == VECTOR
            else emit_broadcast(builder, context.cast(builder, value, value_type, types.float32))
            for value, value_type in zip(args, signature.args, strict=True)
        )
        return emit(builder, *operands)

    type_callable(function)(lambda _: infer_type)
    for operands in (VECTOR, VECTOR), (VECTOR, types.Number), (types.Number, VECTOR):
        lower_builtin(function, *operands)(lower_operator)


_EMITTERS: dict[Callable[..., Any], Callable[..., Any]] = {
    operator.add: partial(_emit_arithmetic, "fadd"),
    operator.iadd: partial(_emit_arithmetic, "fadd"),
    operator.sub: partial(_emit_arithmetic, "fsub"),
    operator.mul: partial(_emit_arithmetic, "fmul"),
    operator.truediv: partial(_emit_arithmetic, "fdiv"),
    operator.lt: partial(_emit_comparison, "<"),
    operator.gt: partial(_emit_comparison, ">"),
    min: partial(_emit_selection, "<"),
    max: partial(_emit_selection, ">"),
}
for _function, _emit in _EMITTERS.items():
    _register_operator(_function, _emit)
