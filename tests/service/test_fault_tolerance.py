"""Accepted frames are delivered exactly once and in order, whichever process is killed."""

import signal
from contextlib import ExitStack

import pytest
from websockets import ConnectionClosed

from testing.fault_injection import StreamTraffic, run_with_kills, start_cluster
from testing.processes import GatewayProcess, RedisProcess, WorkerProcess, wait_until
from testing.service_client import ServiceTestClient, receive_message
from testing.stub_worker import CRASH, DELAY, PROGRAM, make_frame


@pytest.fixture
def api(start_service, redis_server, redis_client):
    """A gateway on Redis with a stream, and no worker yet."""
    client = start_service(redis=redis_server.url)
    client.put_stream("s").raise_for_status()
    return client


async def test_random_kills_lose_duplicate_and_reorder_no_frame(tmp_path):
    with start_cluster(tmp_path, stub_delay_seconds=0.005) as cluster:
        streams = [StreamTraffic(id, cluster.gateways, rate=150) for id in ("a", "b")]
        await run_with_kills(cluster, streams, kill_count=6, seed=0, frames_between_kills=20)
    for stream in streams:
        assert stream.received == [("result", seq, seq) for seq in range(stream.accepted_count)]


def test_only_the_frame_that_crashes_workers_is_abandoned(api, redis_server):
    for behavior in (DELAY, CRASH, 0):
        api.post_frame("s", make_frame(behavior=behavior))
    with ExitStack() as stack:
        workers = [WorkerProcess(PROGRAM, redis=redis_server.url, threads=3) for _ in range(4)]
        for worker in workers:
            worker.spawn()
            stack.push(worker)
        messages = api.read_results("s", 3)
        assert sum(worker.process.poll() is None for worker in workers) == 1
    assert [message.get("code") for message in messages] == [None, "frame_set_aside", None]
    assert api.get_metric("eitflow_results_total", outcome="set_aside") == 1


def test_worker_drains_on_sigterm_and_readiness_reflects_it(
    api, redis_server, redis_client, tmp_path
):
    assert (
        api.get("/readyz").status_code
        == api.post_posterior("star", make_frame()).status_code
        == 503
    )
    with WorkerProcess(PROGRAM, redis=redis_server.url, ready_file=tmp_path / "ready") as worker:
        wait_until((tmp_path / "ready").exists)
        assert api.get("/readyz").json() == {
            "status": "ready",
            "broker": "redis",
            "durable": True,
            "workers": 1,
        }
        api.post_frame("s", make_frame(behavior=DELAY))
        wait_until(lambda: not redis_client.exists("eitflow:v1:busy:live"))
        assert worker.terminate() == 0
    assert api.get_stream("s")["backlog"] == 0
    assert api.get("/readyz").status_code == 503


def test_in_process_service_delivers_accepted_frames_on_sigterm():
    with GatewayProcess(PROGRAM, threads=1) as gateway, ServiceTestClient(gateway.url) as api:
        api.put_stream("s")
        with api.open_websocket("s/results") as socket:
            for _ in range(3):
                api.post_frame("s", make_frame(behavior=DELAY))
            gateway.process.send_signal(signal.SIGTERM)
            wait_until(lambda: "draining" in gateway.read_log())
            assert api.post_frame("s", make_frame()).status_code == 503
            assert [receive_message(socket)["seq"] for _ in range(3)] == [0, 1, 2]
            with pytest.raises(ConnectionClosed, match="1012"):
                socket.recv(60)
        assert gateway.process.wait(60) == 0


def test_gateway_reports_unavailable_when_redis_is_down(start_service, tmp_path):
    with RedisProcess(tmp_path) as redis:
        api = start_service(redis=redis.url)
        api.put_stream("s")
    rejection = api.post_frame("s", make_frame())
    assert (rejection.status_code, rejection.headers["retry-after"]) == (503, "1")
    assert (api.get("/healthz").status_code, api.get("/readyz").status_code) == (200, 503)
    assert api.get_metric("eitflow_ready") == 0


def test_reconfiguration_on_one_gateway_applies_to_another(api, start_service, redis_server):
    other_api = start_service(redis=redis_server.url)
    assert other_api.post_frame("s", make_frame()).status_code == 202
    api.put_stream("s", "tank16", rig="eidors", reference_frames=2)
    assert other_api.post_frame("s", make_frame(2, reading_count=208)).status_code == 202
    assert api.post_frame("s", make_frame(4, reading_count=208)).status_code == 202
    assert other_api.get_stream("s")["setup"]["reference"][0] == 3
