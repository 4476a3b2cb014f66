"""The contract of both brokers, followed by the guarantees of Redis alone."""

import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eitflow_service.brokers.memory import MemoryBroker
from eitflow_service.brokers.protocol import (
    CHECKSUM_COUNT,
    MIN_BACKLOG_QUOTA,
    RESULT_OVERHEAD_BYTES,
    CompletedJob,
    EncodedFrame,
    RetentionPolicy,
    StaleStreamError,
    StreamConfig,
)
from eitflow_service.brokers.redis import RedisBroker
from eitflow_service.gateway.maintenance import compute_fair_quota

CONFIG = StreamConfig(b"config", b"metadata")
UNLIMITED = 10**9


@pytest.fixture
async def redis_broker(redis_server, redis_client):
    broker = RedisBroker(redis_server.url)
    yield broker
    await broker.close()


@pytest.fixture(params=["memory", "redis"])
def broker(request, redis_broker):
    return redis_broker if request.param == "redis" else MemoryBroker()


async def create_filled_stream(broker, id, count):
    stream = await broker.create_stream(id, CONFIG, 0, 10)
    await broker.append_frames(
        stream, [EncodedFrame(None, b"%d" % seq) for seq in range(count)], UNLIMITED
    )
    return stream


async def complete_jobs(broker, jobs, queue_name="live"):
    await broker.commit_jobs(
        queue_name, [CompletedJob(job, job.payload, b"report") for job in jobs]
    )


async def test_assigns_seqs_and_accepts_each_frame_once(broker):
    stream = await broker.create_stream("a", CONFIG, 0, 10)
    frames = [EncodedFrame(seq, b"") for seq in (None, 1, 0, 5, None, None, 2)]
    assert await broker.append_frames(stream, frames, max_backlog=3) == [
        ("accepted", 0),
        ("accepted", 1),
        ("duplicate", 0),
        ("ahead", 2),
        ("accepted", 2),
        ("full", 3),
        ("duplicate", 2),
    ]
    assert [job.seq for job in await broker.claim_jobs("live", 10)] == [0, 1, 2]


async def test_used_seq_is_a_duplicate_only_with_the_same_checksum(broker):
    stream = await broker.create_stream("a", CONFIG, CHECKSUM_COUNT - 1, 10)
    frames = [
        (-1, 7),
        (0, 2**32 - 1),
        (-1, 7),
        (0, 2**32 - 1),
        (0, 7),
        (-2, 7),
        (-CHECKSUM_COUNT, 2**32 - 1),
    ]
    encoded = [EncodedFrame(CHECKSUM_COUNT + seq, b"", b"", checksum) for seq, checksum in frames]
    statuses = [result.status for result in await broker.append_frames(stream, encoded, UNLIMITED)]
    assert statuses[2:] == ["duplicate", "duplicate", "conflict", "unverified", "unverified"]


async def test_new_producer_gets_the_lease_and_no_processor_state(broker):
    stream = await broker.create_stream("a", CONFIG, 0, 10)
    await broker.append_frames(stream, [EncodedFrame(None, b"", b"state")], UNLIMITED)
    await broker.set_producer_lease(stream, 0)
    released = await broker.get_stream("a")
    await broker.configure_stream(released, CONFIG._replace(has_new_producer=True))
    taken = await broker.get_stream("a")
    assert (released.lease_expires_at, released.processor_state) == (0, b"state")
    assert taken.lease_expires_at > taken.updated_at
    assert taken.processor_state == b""


async def test_cancellation_during_a_redis_call_is_never_lost(redis_broker):
    async def poll_forever():
        while True:
            await redis_broker.list_streams()

    for step_count in range(30):
        task = asyncio.create_task(poll_forever())
        for _ in range(step_count):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        assert task.cancelled()


@pytest.mark.parametrize("seed", range(3))
async def test_results_are_published_once_in_order_for_any_completion_order(broker, seed):
    stream = await create_filled_stream(broker, "a", 12)
    jobs, finished = 2 * await broker.claim_jobs("live", 12), set()
    random.Random(seed).shuffle(jobs)
    for job in jobs:
        await complete_jobs(broker, [job])
        finished.add(job.seq)
        assert (await broker.get_stream("a")).next_result_seq == min(set(range(13)) - finished)
    results = await broker.read_results(stream.uid, -1)
    assert [(result.seq, result.message) for result in results] == [
        (n, b"%d" % n) for n in range(12)
    ]
    assert await broker.read_results(stream.uid, 9) == results[10:]
    assert await broker.pop_reports(100) == 12 * [b"report"]
    assert await broker.pop_reports(100) == []


async def test_claim_on_a_drained_queue_returns_a_later_job(broker):
    stream = await create_filled_stream(broker, "a", 1)
    assert len(await broker.claim_jobs("live", 5)) == 1
    claim_task = asyncio.create_task(broker.claim_jobs("live", 5))
    await broker.append_frames(stream, [EncodedFrame(None, b"")], UNLIMITED)
    jobs = await claim_task or await broker.claim_jobs("live", 5)
    assert [job.seq for job in jobs] == [1]


async def test_streams_are_served_round_robin(broker):
    ids_by_uid = {
        (await create_filled_stream(broker, id, n)).uid: id
        for id, n in (("a", 50), ("b", 2), ("c", 1))
    }
    assert (
        "".join(ids_by_uid[job.owner_id] for job in await broker.claim_jobs("live", 7)) == "abcabaa"
    )


async def test_busy_streams_divide_the_backlog_with_a_minimum_quota(broker):
    await create_filled_stream(broker, "a", 100)
    for id, backlog, quota in (("b", 100, 50), ("c", 20, MIN_BACKLOG_QUOTA)):
        results = await broker.append_frames(
            await create_filled_stream(broker, id, 0), 60 * [EncodedFrame(None, b"")], backlog
        )
        assert sum(result.status == "accepted" for result in results) == quota


async def test_job_uses_the_config_current_at_acceptance(broker):
    await broker.configure_stream(
        await create_filled_stream(broker, "a", 1), StreamConfig(b"unused", b"")
    )
    new_config = StreamConfig(b"second", b"new metadata")
    await broker.append_frames(
        await broker.get_stream("a"), [EncodedFrame(0, b"")], UNLIMITED, new_config
    )
    assert await broker.get_job_config(await broker.get_stream("a")) == b"unused"
    await broker.append_frames(
        await broker.get_stream("a"), [EncodedFrame(1, b"")], UNLIMITED, new_config
    )
    assert (await broker.get_stream("a")).metadata == b"new metadata"
    await broker.configure_stream(await broker.get_stream("a"), StreamConfig(b"third", b""))
    assert [job.config for job in await broker.claim_jobs("live", 5)] == [b"config", b"second"]


async def test_rejects_operations_on_a_stale_snapshot(broker):
    stale_stream = await create_filled_stream(broker, "a", 0)
    await broker.configure_stream(stale_stream, CONFIG)
    for operation in (
        broker.append_frames(stale_stream, [], 1),
        broker.configure_stream(stale_stream, CONFIG),
        broker.get_job_config(stale_stream),
        broker.create_stream("a", CONFIG, 0, 10),
    ):
        with pytest.raises(StaleStreamError):
            await operation


async def test_enforces_max_streams_and_honors_first_seq(broker):
    stream = await broker.create_stream("a", CONFIG, 10**12, 1)
    assert await broker.create_stream("b", CONFIG, 0, 1) is None
    await broker.append_frames(stream, [EncodedFrame(None, b"")], 1)
    await complete_jobs(broker, await broker.claim_jobs("live", 1))
    assert [result.seq for result in await broker.read_results(stream.uid, -1)] == [10**12]


async def test_jobs_of_a_deleted_stream_do_not_affect_its_successor(broker):
    await create_filled_stream(broker, "a", 3)
    claimed_jobs = await broker.claim_jobs("live", 1)
    assert await broker.delete_stream("a")
    assert not await broker.delete_stream("a")
    successor = await create_filled_stream(broker, "a", 1)
    await complete_jobs(broker, claimed_jobs)
    assert (await broker.get_stream("a")).next_result_seq == 0
    assert [job.owner_id for job in await broker.claim_jobs("live", 5)] == [successor.uid]


async def test_retention_trims_by_size_and_age_and_deletes_only_drained_idle_streams(broker):
    stream = await create_filled_stream(broker, "a", 6)
    await complete_jobs(broker, await broker.claim_jobs("live", 5))
    await broker.apply_retention(RetentionPolicy(0, UNLIMITED, UNLIMITED, UNLIMITED))
    assert (await broker.get_stream("a")).first_retained_seq == 0
    await broker.apply_retention(
        RetentionPolicy(2 * (1 + RESULT_OVERHEAD_BYTES), 0, UNLIMITED, UNLIMITED)
    )
    assert [result.seq for result in await broker.read_results(stream.uid, -1)] == [3, 4]
    await broker.apply_retention(RetentionPolicy(UNLIMITED, 0, 0, 0))
    assert [(s.first_retained_seq, s.retained_bytes) for s in await broker.list_streams()] == [
        (5, 0)
    ]
    await complete_jobs(broker, await broker.claim_jobs("live", 1))
    await broker.apply_retention(RetentionPolicy(UNLIMITED, 0, UNLIMITED, 0))
    assert await broker.list_streams() == []


async def test_request_is_served_by_its_own_queue(broker):
    requests = [broker.submit_request("refine", b"config", b"payload", 1, 30) for _ in range(2)]
    [refused_task], [request_task] = await asyncio.wait(
        map(asyncio.create_task, requests), return_when=asyncio.FIRST_COMPLETED
    )
    assert refused_task.result() is None  # The queue holds one request.
    assert await broker.claim_jobs("live", 1) == []
    [job] = await broker.claim_jobs("refine", 5)
    assert (job.seq, job.config) == (None, b"config")
    await complete_jobs(broker, [job], "refine")
    assert await request_task == b"payload"


async def test_drops_a_request_that_timed_out(broker):
    with pytest.raises(TimeoutError):
        await broker.submit_request("live", b"", b"", 1, 0.01)
    await asyncio.sleep(0.005)  # Redis expires keys by the millisecond.
    assert await broker.claim_jobs("live", 1) == []


async def test_lists_registered_workers(broker):
    await broker.send_heartbeat("live", "cpu", [])
    assert (
        await broker.list_worker_engines("live"),
        await broker.list_worker_engines("refine"),
    ) == (["cpu"], [])
    await broker.unregister_worker("live", "cpu")
    assert await broker.list_worker_engines("live") == []


async def test_redis_redelivers_expired_jobs_one_at_a_time(redis_broker, redis_client):
    await create_filled_stream(redis_broker, "a", 3)
    entry_ids = [job.entry_id for job in await redis_broker.claim_jobs("live", 3)]
    redis_client.xclaim(
        "eitflow:v1:queue:live", "workers", "x", 0, entry_ids, idle=9000, justid=True
    )
    await redis_broker.send_heartbeat("live", "cpu", entry_ids[:1])
    assert [(job.seq, job.delivery_count) for job in await redis_broker.claim_jobs("live", 5)] == [
        (1, 2)
    ]


async def test_redis_keys_are_versioned_and_deleted_with_their_stream(redis_broker, redis_client):
    await create_filled_stream(redis_broker, "a", 0)
    for index in range(20):
        new_config = StreamConfig(b"%d" % index, b"")
        await redis_broker.append_frames(
            await redis_broker.get_stream("a"), 2 * [EncodedFrame(None, b"")], UNLIMITED, new_config
        )
        await complete_jobs(redis_broker, reversed(await redis_broker.claim_jobs("live", 2)))
    stream = await redis_broker.get_stream("a")
    assert redis_client.hlen(f"eitflow:v1:setups:{stream.uid}") == 1
    await redis_broker.append_frames(stream, 3 * [EncodedFrame(None, b"")], UNLIMITED)
    await redis_broker.delete_stream("a")
    await redis_broker.claim_jobs("live", 1)
    assert sorted(redis_client.keys()) == [b"eitflow:v1:queue:live", b"eitflow:v1:reports"]
    assert redis_client.xlen("eitflow:v1:queue:live") == 0


async def test_redis_reports_its_durability(redis_broker, redis_client):
    redis_client.config_set("appendfsync", "everysec")
    was_durable = await redis_broker.is_durable()
    redis_client.config_set("appendfsync", "always")
    assert (was_durable, await redis_broker.is_durable()) == (False, True)


@given(st.lists(st.integers(0, 1000)), st.integers(0, 3000))
def test_fair_quota_is_the_largest_that_fits(sizes, capacity):
    quota = compute_fair_quota(sizes, capacity)
    assert sum(min(size, quota) for size in sizes) <= capacity
    assert quota >= max(sizes, default=0) or sum(min(size, quota + 1) for size in sizes) > capacity
