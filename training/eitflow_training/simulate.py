"""Noise-free simulations, cached on disk in shards so that an interrupted run can resume."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import safetensors.numpy

from eitflow.runtime.arrays import Arrays
from eitflow.runtime.threads import get_core_count, limit_blas_threads
from eitflow_training.progress import track_progress
from eitflow_training.seeds import TrainingStage, create_rng
from eitflow_training.storage import serialize_arrays, write_atomically
from eitflow_training.task import TrainingTask

SHARD_SIZE = 4096


def run_simulations(task: TrainingTask, count: int, seed: int, cache_directory: Path) -> Arrays:
    """Return `count` simulations, computing only the shards that `cache_directory` lacks.

    The result depends on `seed` but not on the number of cores.
    """

    def ensure_shard(start: int) -> Path:
        path = cache_directory / f"{start:09}.safetensors"
        if not path.exists():
            shard = task.simulate(SHARD_SIZE, create_rng(seed, TrainingStage.SIMULATE, start))
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(serialize_arrays(shard))
        return path

    starts = range(0, count, SHARD_SIZE)
    simulations: Arrays = {}
    with limit_blas_threads(), ThreadPoolExecutor(get_core_count()) as pool:
        paths = track_progress(pool.map(ensure_shard, starts), "simulate", len(starts))
        for start, path in zip(starts, paths, strict=True):
            for name, array in safetensors.numpy.load_file(path).items():
                if name not in simulations:
                    simulations[name] = np.empty((count, *array.shape[1:]), array.dtype)
                simulations[name][start : start + SHARD_SIZE] = array[: count - start]
    return simulations


def select_rows(simulations: Arrays, rows: slice | np.ndarray) -> Arrays:
    """Index the first axis of every array in `simulations` with `rows`."""
    return {name: array[rows] for name, array in simulations.items()}


def concatenate_rows(chunks: list[Arrays]) -> Arrays:
    """Join `chunks`, which have the same keys, along the first axis of every array."""
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
