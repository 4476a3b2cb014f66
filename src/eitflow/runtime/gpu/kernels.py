"""CUDA kernels from `jit_compile` functions: numba recompiles each, and its callees, for CUDA."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import cuda


def wrap_kernel_body(body: Callable[..., None]) -> Callable[[tuple[Any, ...]], None]:
    """Return a kernel that calls `body` with its block index, thread index and block size."""

    def run_body(arguments: tuple[Any, ...]) -> None:
        body(cuda.blockIdx.x, cuda.threadIdx.x, cuda.blockDim.x, *arguments)

    return run_body


@cache
def compile_kernel(body: Callable[..., None]) -> Any:
    """Return the CUDA kernel of `body`, which numba compiles at its first launch."""
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0  # Small batches cannot fill a GPU.
    return cuda.jit(wrap_kernel_body(body))
