"""A Redis that is full, restricted or unresponsive, and jobs that another release queued."""

import signal

import numpy as np
import pytest

from eitflow.schemas import wire
from eitflow_service.brokers import create_broker
from eitflow_service.brokers.protocol import Job
from eitflow_service.brokers.redis import broker as redis_broker
from eitflow_service.errors import ServiceUnavailableError
from eitflow_service.worker.job_handler import handle_job
from testing.processes import GatewayProcess, RedisProcess, WorkerProcess, wait_until
from testing.service_client import ServiceTestClient
from testing.stub_worker import PROGRAM, execute_stub_job, make_frame


@pytest.fixture
async def broker(redis_server, redis_client):
    yield (broker := create_broker(redis_server.url))
    await broker.close()


async def test_worker_stays_registered_past_maxmemory(broker, redis_client):
    redis_client.config_set("maxmemory", 1)
    try:
        await broker.send_heartbeat("live", "stub", [])
        assert await broker.list_worker_engines("live") == ["stub"]
        with pytest.raises(ServiceUnavailableError, match="reached its maxmemory"):
            await broker.submit_request("live", b"", b"", 1, 1)
    finally:
        redis_client.config_set("maxmemory", 0)


def test_stream_continues_when_its_results_exceed_maxmemory(tmp_path):
    with (
        RedisProcess(tmp_path, "--maxmemory", "8mb") as redis,
        GatewayProcess(redis=redis.url) as gateway,
        WorkerProcess(PROGRAM, redis=redis.url, stub_image_count=32),  # 0.5 MB per result
        ServiceTestClient(gateway.url) as api,
    ):
        api.put_stream("s")
        for seq in range(30):
            wait_until(lambda seq=seq: api.post_frame("s", make_frame(seq), seq=seq).is_success)
            assert api.read_results("s", 1, after=seq - 1)[0]["echo"] == seq
        assert api.get_stream("s")["first_kept_seq"] > 0


async def test_config_reply_without_maxmemory_is_not_durable(broker, monkeypatch):
    async def get_config(*_):
        return {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}

    monkeypatch.setattr(broker._redis, "config_get", get_config)
    assert await broker.is_durable() is False


async def test_call_to_an_unresponsive_redis_times_out(redis_server, monkeypatch):
    monkeypatch.setattr(redis_broker, "SOCKET_TIMEOUT_SECONDS", 0.1)
    broker = create_broker(redis_server.url)
    redis_server.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(ServiceUnavailableError, match="Timeout"):
            await broker.list_streams()
    finally:
        redis_server.process.send_signal(signal.SIGCONT)
        await broker.close()


def run_stub_job(payload):
    job = Job(b"", "uid", 0, b"", payload, 0.0, 1)
    return wire.from_msgpack(handle_job(execute_stub_job, job).message)


@pytest.mark.parametrize("value", [1, "text", None, {"a": 1}, np.ones(3)])
def test_unknown_field_of_a_job_is_ignored(value):
    payload = wire.to_msgpack({"model": "star", "voltages": make_frame(7), "new_field": value})
    assert run_stub_job(payload)["echo"] == 7


@pytest.mark.parametrize("payload", [b"\xc1", wire.to_msgpack([1]), wire.to_msgpack({"a": 1})])
def test_undecodable_job_gets_an_error_message(payload):
    message = run_stub_job(payload)
    assert (message["type"], message["seq"]) == ("error", 0)
    assert "cannot decode the job" in message["detail"]
