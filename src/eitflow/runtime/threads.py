"""Thread-level parallelism over the rows of a batch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import threadpool_limits

from eitflow.runtime.arrays import Array


def get_core_count() -> int:
    """Return the number of cores available to this process, or NUMBA_NUM_THREADS if it is set."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or available or 1)


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, so that its pool does not spin beside the caller's own threads."""
    limits: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limits


def map_in_chunks(function: Callable[[Array], Array], rows: Array, chunk_size: int) -> Array:
    """Apply `function` to `chunk_size` of `rows` at a time on all cores; concatenate the results.

    `function` must release the GIL. With one chunk or one core, it runs on the calling thread.
    """
    if len(rows) <= chunk_size:
        return function(rows)
    chunks = np.split(rows, range(chunk_size, len(rows), chunk_size))
    if (core_count := get_core_count()) == 1:
        return np.concatenate(list(map(function, chunks)))
    with ThreadPoolExecutor(core_count) as pool:
        return np.concatenate(list(pool.map(function, chunks)))
