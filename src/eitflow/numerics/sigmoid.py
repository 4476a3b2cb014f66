"""The logistic function in arithmetic that vectorizes, which a call to `exp` does not."""

import math

import numpy as np

from eitflow.numerics.simd import Vector
from eitflow.runtime.jit import jit_inline

_SQUARING_COUNT = 4
_MAX_ARGUMENT = np.float32(20)
_ONE = np.float32(1)
_C1, _C2, _C3, _C4 = (
    np.float32((-(0.5**_SQUARING_COUNT)) ** power / math.factorial(power)) for power in range(1, 5)
)


@jit_inline
def multiply_by_sigmoid(value: Vector, x: Vector) -> Vector:
    """Return `value` / (1 + exp(−`x`)) for float32 scalars or vectors, to within 5e-6 × `value`.

    The exponential is the 16th power of its Taylor series at −`x`/16.
    """
    clipped = min(x, _MAX_ARGUMENT)
    power = _ONE + clipped * (_C1 + clipped * (_C2 + clipped * (_C3 + clipped * _C4)))
    for _ in range(_SQUARING_COUNT):
        power = power * power
    return value / (_ONE + power)
