"""A minimal computation that shows whether a GPU's libraries work."""

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu.device import Gpu
from eitflow.runtime.jit import jit_compile


def run_self_test(gpu: Gpu) -> None:
    """Raise unless both the kernel compiler and cuBLAS work on `gpu`. Call it on its thread."""
    matrix, expected = gpu.allocate_zeros(2, 3), [[6, 15], [15, 51]]
    gpu.launch(write_thread_index, 2, 3, matrix)
    product = gpu.copy_to_host(matrix @ matrix.T + 1)
    if not np.array_equal(product, expected):
        raise ArithmeticError(f"a matrix product returned {product.tolist()}, expected {expected}")


@jit_compile
def write_thread_index(block: int, thread: int, thread_count: int, matrix: Array) -> None:
    matrix[block, thread] = block * thread_count + thread
