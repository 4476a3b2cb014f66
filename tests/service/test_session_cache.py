"""A worker's cache of sessions is bounded in bytes."""

import tracemalloc

import pytest

from eitflow.schemas.requests import Setup
from eitflow_service.worker import session_cache
from eitflow_service.worker.session_cache import SessionCache, measure_bytes
from testing.workloads import get_workload


@pytest.fixture
def create_session(tank16):
    options = get_workload("tank16").options
    return lambda scale: tank16.create_session(
        Setup(rig=options["rig"], reference=scale * options["reference"])
    )


def test_measured_size_is_the_allocated_size(create_session):
    first_session = create_session(1.01)
    tracemalloc.start()
    session = create_session(1.02)
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    measure_bytes(first_session, visited_ids := set())
    assert measure_bytes(session, visited_ids) == pytest.approx(allocated_bytes, rel=0.2)


@pytest.mark.parametrize(("max_bytes", "expected_count"), [(1, 1), (20 * 2**20, 2), (2**30, 4)])
def test_oldest_sessions_are_evicted_by_size(create_session, max_bytes, expected_count):
    cache, configs = SessionCache(max_bytes), [bytes([index]) for index in range(4)]
    for config in configs:
        session = create_session(1)
        session.padding = bytes(8 * 2**20)
        cache.store_session(config, session)
    assert [config for config in configs if cache.get_session(config)] == configs[-expected_count:]


def test_session_that_grows_is_measured_again(create_session, monkeypatch):
    monkeypatch.setattr(session_cache, "MEASUREMENT_INTERVAL_SECONDS", -1)
    cache = SessionCache(16 * 2**20)
    cache.store_session(b"old", create_session(1))
    cache.store_session(b"new", session := create_session(1))
    session.padding = bytes(16 * 2**20)
    assert cache.get_session(b"new") is session
    assert cache.get_session(b"old") is None
