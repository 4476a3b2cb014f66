"""A current gateway and worker continue from the Redis data that the release left behind."""

from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import redis

from tests.golden.polling import wait_until
from tests.golden.redis_dump import PREFIX, get_request_tokens, restore_database
from tests.golden.redis_scenario import CHEST_FRAME_COUNT, CHEST_QUEUED_COUNT, create_declarations
from tests.golden.release import REDIS_DUMP_PATH
from tests.golden.service_client import unpack_message

# The dump has the timestamps of the day on which it was recorded.
RETENTION = {"keep_results_seconds": 1e10, "idle_stream_seconds": 1e10}
STREAM_IDS = ("retained", "reordered", "declared", "collecting", "chest", "defaults")


@pytest.fixture(scope="module")
def restored(inputs, start_redis, start_gateway, start_worker):
    """A service on the restored dump, with what was observed while it started.

    `before` and `after` are each stream's description and stored version around a repeated PUT,
    before any worker runs. `replies` are the one-shot jobs' replies, by the queue's name.
    """
    dump = msgpack.unpackb(REDIS_DUMP_PATH.read_bytes())
    with start_redis() as url, redis.Redis.from_url(url, protocol=2) as client:
        restore_database(client, dump)
        with start_gateway(redis=url, **RETENTION) as gateway:
            before = read_streams(gateway, client)
            for stream_id, body in create_declarations(inputs).items():
                gateway.put_stream(stream_id, body)
            after = read_streams(gateway, client)
            with start_worker(redis=url, refiners=1):
                replies = read_replies(client, get_request_tokens(dump))
                yield SimpleNamespace(gateway=gateway, before=before, after=after, replies=replies)


def read_streams(gateway, client):
    streams = {stream_id: gateway.get_stream(stream_id) for stream_id in STREAM_IDS}
    for stream in streams.values():
        stream["stored_version"] = int(client.hget(f"{PREFIX}stream:{stream['uid']}", "version"))
    return streams


def read_replies(client, tokens):
    """Poll for all replies together, as each expires 10 seconds after it is written."""
    replies = {}

    def collect_replies():
        for queue_name, token in tokens.items():
            if reply := client.lpop(f"{PREFIX}reply:{token}"):
                replies[queue_name] = unpack_message(reply)
        return len(replies) == len(tokens)

    wait_until(collect_replies)
    return replies


def test_stream_descriptions(restored, assert_released):
    assert_released(restored.before)


@pytest.mark.parametrize("stream_id", STREAM_IDS)
def test_repeated_put_changes_nothing(stream_id, restored):
    """The body must hash to the stored digest, or the PUT resets the stream's reference."""
    np.testing.assert_equal(restored.after[stream_id], restored.before[stream_id])


def test_different_put_changes_the_setup(restored):
    restored.gateway.put_stream("defaults", {"model": "star", "seed": 1})
    assert restored.gateway.get_stream("defaults")["setup"] == {"seed": 1}


@pytest.mark.parametrize(("stream_id", "after"), [("retained", 4), ("reordered", -1)])
def test_stored_results_are_delivered(stream_id, after, restored, assert_released):
    assert_released(restored.gateway.read_events(stream_id, 2, after))


def test_queued_frames_use_their_own_reference(restored, assert_released):
    events = restored.gateway.read_events("declared", 2)
    assert events[1]["setup_id"] == restored.before["declared"]["setup_id"]
    assert_released(events)


def test_partial_reference_completes(restored, inputs, assert_released):
    gateway, frames = restored.gateway, inputs["eidors"]
    gateway.post_frames("collecting", frames[2:5], first_seq=2)
    events, stream = gateway.read_events("collecting", 5), gateway.get_stream("collecting")
    np.testing.assert_allclose(stream["setup"]["reference"], frames[:4].mean(axis=0), rtol=1e-12)
    assert stream["reference_frames_left"] == 0
    assert events[-1]["setup_id"] == stream["setup_id"]
    warnings = [{"warnings": event["warnings"]} for event in events]
    assert_released({"events": warnings, "last_event": events[-1]}, type_only=["setup_id"])


def test_breath_in_progress_completes(restored, inputs, assert_released):
    frames = inputs["chest"][CHEST_QUEUED_COUNT:CHEST_FRAME_COUNT]
    restored.gateway.post_frames("chest", frames, first_seq=CHEST_QUEUED_COUNT)
    events = restored.gateway.read_events("chest", CHEST_FRAME_COUNT)
    assert [event["seq"] for event in events] == list(range(CHEST_FRAME_COUNT))
    queued, completed = [event for event in events if "breath" in event]
    assert queued["seq"] < CHEST_QUEUED_COUNT
    assert completed["breath"]["start"] < CHEST_QUEUED_COUNT <= completed["breath"]["peak"]
    assert_released({"queued": queued, "completed": completed})


def test_queued_posterior_request(restored, assert_released):
    assert_released(restored.replies["live"])


def test_queued_refinement_request(restored, assert_released):
    reply = restored.replies["refine"]
    refinement = {key: reply["refinement"][key] for key in ("method", "acceptance")}
    assert_released({"model": reply["model"], "refinement": refinement})


def test_stored_reports_are_counted(restored):
    """`retained` left two reports; the frame of the dead worker counts as a retry."""
    gateway = restored.gateway
    wait_until(lambda: gateway.sum_metric("eitflow_retries_total") >= 1)
    assert gateway.sum_metric("eitflow_results_total", model="star", kind="stream") == 2
