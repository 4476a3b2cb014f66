"""A cache of arrays on disk, for results that are slow to compute and safe to lose."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from eitflow.runtime.arrays import Arrays
from eitflow.runtime.files import write_atomically


def get_cache_root() -> Path:
    """Return eitflow's directory in XDG_CACHE_HOME, or else in ~/.cache. It may not exist."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "eitflow"


def load_or_compute_arrays(category: str, key: bytes, compute: Callable[[], Arrays]) -> Arrays:
    """Return what `compute` returned for `key` in this release, from the cache if it is there.

    A damaged entry is computed again, and a cache that cannot be written is not an error.
    """
    digest = hashlib.sha256(version("eitflow").encode() + key).hexdigest()[:32]
    relative_path = Path(category, f"{digest}.safetensors")
    with suppress(OSError, RuntimeError, SafetensorError):  # RuntimeError: no home directory
        return safetensors.numpy.load((get_cache_root() / relative_path).read_bytes())
    arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
    with suppress(OSError, RuntimeError):
        path = get_cache_root() / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(safetensors.numpy.save(arrays))
    return arrays
