"""Atomic file writes, so that an interrupted run leaves no truncated shard or checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors.numpy

from eitflow.runtime.arrays import Arrays


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(".partial")
    yield temporary_path
    temporary_path.replace(path)


def serialize_arrays(arrays: Arrays) -> bytes:
    """Encode `arrays` in the safetensors format."""
    # safetensors ignores strides, so every array must be C-contiguous.
    return safetensors.numpy.save({name: np.asarray(a, order="C") for name, a in arrays.items()})
