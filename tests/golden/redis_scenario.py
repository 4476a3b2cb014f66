"""Driving a gateway and a worker until Redis holds streams and jobs in every state."""

from concurrent.futures import ThreadPoolExecutor

import redis

from tests.golden.polling import wait_until
from tests.golden.redis_dump import PREFIX, dump_database

SAMPLING = {"samples": 101, "grid": 8}
# The second inspiration is under way after the first count, and detected by the second.
CHEST_QUEUED_COUNT, CHEST_FRAME_COUNT = 21, 29
LIVE_QUEUE = f"{PREFIX}queue:live"
LIVE_SOURCES = f"{PREFIX}busy:live"


def create_declarations(inputs):
    """Return the PUT body of each stream, by the stream's id."""
    rig = {"protocol": "adjacent", "sign": -1, "electrodes": 16}
    tank = {"model": "tank16", **SAMPLING}
    return {
        "retained": {"model": "star", "first_seq": 5, **SAMPLING},
        "reordered": {"model": "lognormal", "threshold": 1.2, **SAMPLING},
        "declared": {**tank, "rig": "eidors", "reference": inputs["eidors"][0], "seed": 7},
        "collecting": {**tank, "rig": rig, "reference_frames": 4, "calibration": "overall"},
        "chest": {"model": "lungs16", "rig": "eidors", **SAMPLING},
        "defaults": {"model": "star"},
    }


def run_scenario(inputs, start_redis, start_gateway, start_worker):
    """Return a dump of Redis with these streams, and a one-shot job in each queue.

    retained    has two results.
    reordered   has the result of frame 1, and frame 0 is claimed by a worker that has died.
    declared    has a declared reference that a POST has replaced, and a queued frame for each.
    collecting  has queued two of its four reference frames.
    chest       has queued a complete breath and the start of the next one.
    defaults    has no options and no frames.
    """
    with start_redis() as url, redis.Redis.from_url(url, protocol=2) as client:
        with start_gateway(redis=url) as gateway:
            for stream_id, body in create_declarations(inputs).items():
                gateway.put_stream(stream_id, body)
            first_job = _enqueue_benchmark_frames(gateway, client, inputs["benchmark"])
        # With no gateway running, the worker's reports stay in Redis.
        with start_worker(redis=url, threads=1):
            wait_until(lambda: client.llen(f"{PREFIX}reports") == 3)
        reports = client.lrange(f"{PREFIX}reports", 0, -1)
        # A worker registers as "ENGINE NAME", and its name has the host's name in it.
        (registration,) = client.zrange(f"{PREFIX}workers:live", 0, -1)
        workers = [registration.split()[0] + b" dead-worker"]
        client.delete(f"{PREFIX}reports", f"{PREFIX}workers:live")
        client.xadd(LIVE_QUEUE, first_job)
        client.xreadgroup("workers", "dead-worker", {LIVE_QUEUE: ">"})

        with ThreadPoolExecutor() as executor, start_gateway(redis=url) as gateway:
            _enqueue_difference_frames(gateway, inputs)
            _enqueue_one_shot_jobs(gateway, client, executor, workers, inputs["benchmark"][0])
            dump = dump_database(client)
    # Expire the heartbeats in the dump only: in Redis, the gateway would delete expired ones.
    for queue_name in ("live", "refine"):
        dump[f"{PREFIX}workers:{queue_name}"][1] = dict.fromkeys(workers, 0.0)
    return dump | {f"{PREFIX}reports": ["list", sorted(reports)]}


def _enqueue_benchmark_frames(gateway, client, frames):
    """Queue two frames in `retained` and in `reordered`; remove and return the latter's first."""
    gateway.post_frames("reordered", frames)
    ((entry_id, first_job),) = client.xrange(LIVE_QUEUE)
    client.xdel(LIVE_QUEUE, entry_id)
    client.delete(LIVE_SOURCES)
    gateway.post_frames("reordered", frames, first_seq=1)
    gateway.post_frames("retained", frames[[0, 0]], first_seq=5)
    return first_job


def _enqueue_difference_frames(gateway, inputs):
    tank_frames = inputs["eidors"]
    gateway.post_frames("declared", tank_frames[4:5])
    gateway.send_request("POST", "/v1/streams/declared/reference", {"reference": tank_frames[1]})
    gateway.post_frames("declared", tank_frames[5:], first_seq=1)
    gateway.post_frames("collecting", tank_frames[:2])
    gateway.post_frames("chest", inputs["chest"][:CHEST_QUEUED_COUNT])


def _enqueue_one_shot_jobs(gateway, client, executor, workers, voltages):
    """The requests block until the gateway is killed, so `executor` sends them."""
    refinement = {"observation": [27.5, 79.7], "samples": 20, "method": "imh", "proposals": 200}
    requests = {
        "live": ("/v1/eit/star/posterior", {"voltages": voltages, **SAMPLING}),
        "refine": ("/v1/problems/elliptic/refine", {**refinement, "max_seconds": 120}),
    }
    for queue_name, (path, body) in requests.items():
        # A gateway queues a one-shot job only while a worker's heartbeat is recent.
        client.zadd(f"{PREFIX}workers:{queue_name}", dict.fromkeys(workers, client.time()[0] + 600))
        executor.submit(gateway.send_request, "POST", path, body)
    wait_until(lambda: len(client.keys(f"{PREFIX}request:*")) == len(requests))
