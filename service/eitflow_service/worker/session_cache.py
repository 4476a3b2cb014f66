"""A cache of inference sessions that is bounded in bytes."""

import gc
import sys
import threading
import time
from types import FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from cachetools import TTLCache

from eitflow.inference.adapter import ModelAssets
from eitflow.pipeline.session import InferenceSession

SESSION_TTL_SECONDS = 30
MEASUREMENT_INTERVAL_SECONDS = 5
"""A session grows as it caches an estimator for each set of usable readings."""

Session = InferenceSession[Any, Any]


class _Entry(NamedTuple):
    session: Session
    size_bytes: int
    measured_at: float


class SessionCache:
    """Sessions by packed job config, with LRU eviction. It is thread-safe."""

    def __init__(self, max_bytes: int) -> None:
        # A session above the limit evicts all others, and is not rebuilt for every frame.
        self._entries = TTLCache[bytes, _Entry](
            max_bytes, SESSION_TTL_SECONDS, getsizeof=lambda e: min(e.size_bytes, max_bytes)
        )
        self._latest_sessions = WeakValueDictionary[ModelAssets, Session]()
        self._lock = threading.Lock()

    def get_session(self, config: bytes) -> Session | None:
        with self._lock:
            entry = self._entries.get(config)
        if entry and time.monotonic() - entry.measured_at > MEASUREMENT_INTERVAL_SECONDS:
            self.store_session(config, entry.session)
        return entry.session if entry else None

    def store_session(self, config: bytes, session: Session) -> None:
        """Measure `session`, and store it with a new TTL."""
        assets, visited_ids = session.adapter.assets, set[int]()
        with self._lock:
            sibling, self._latest_sessions[assets] = self._latest_sessions.get(assets), session
        # What it shares with its model or another session, such as a raster, costs nothing more.
        measure_bytes(assets if sibling in (None, session) else sibling, visited_ids)
        size_bytes = len(config) + measure_bytes(session, visited_ids)
        with self._lock:
            self._entries[config] = _Entry(session, size_bytes, time.monotonic())


def measure_bytes(root: object, visited_ids: set[int]) -> int:
    """Return the size of the data that `root` references. Skip and extend `visited_ids`."""
    pending, total_bytes = [root], 0
    while pending:
        item = pending.pop()
        if id(item) in visited_ids or isinstance(item, type | ModuleType):
            continue
        visited_ids.add(id(item))
        total_bytes += sys.getsizeof(item)  # For an array, this includes the data that it owns.
        if isinstance(item, np.ndarray):
            pending.append(item.base)
        elif isinstance(item, FunctionType):
            pending.append(item.__closure__)
        else:
            pending += gc.get_referents(item)
    return total_bytes
