"""A worker survives a frame that hangs, and the metrics cover inverse problems."""

import asyncio
import threading

import pytest

from eitflow.eit.imaging.objects import moments
from eitflow.eit.imaging.objects.finder import warm_up_object_finder
from eitflow_service.brokers import create_broker
from eitflow_service.jobs import JobPayload
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from eitflow_service.worker import consumer, job_runner
from testing import stub_worker
from testing.processes import wait_until
from testing.service_client import ServiceTestClient
from testing.workloads import get_workload

HANG = 9


@pytest.fixture
def execute_or_hang():
    """An execute function that blocks on a HANG frame until the test ends."""
    release = threading.Event()

    def execute_job(job, payload):
        if payload.observation[1] == HANG:
            release.wait(60)
        return stub_worker.execute_stub_job(job, payload)

    yield execute_job
    release.set()


def test_hung_frame_times_out_and_its_stream_continues(execute_or_hang):
    settings = ServeSettings(port=0, refiners=0, threads=1, frame_timeout_seconds=0.5)
    with (
        serve_in_background(settings, lambda _: (execute_or_hang, "stub")) as url,
        ServiceTestClient(url) as api,
    ):
        api.put_stream("s")
        for echo, behavior in enumerate((0, HANG, 0)):
            api.post_frame("s", stub_worker.make_frame(echo, behavior))
        before, hung, after = api.read_results("s", 3)
    assert (before["echo"], hung["code"], after["echo"]) == (0, "frame_set_aside", 2)
    assert "after 0.5 s" in hung["detail"]


async def test_worker_exits_with_too_many_hung_threads(execute_or_hang, monkeypatch):
    monkeypatch.setattr(job_runner, "MAX_HUNG_THREADS", 0)
    broker = create_broker(None)
    queue_consumer = consumer.QueueConsumer(
        broker, "live", execute_or_hang, 1, "stub", timeout_seconds=0
    )
    payload = JobPayload("star", stub_worker.make_frame(behavior=HANG)).pack()
    request_task = asyncio.create_task(broker.submit_request("live", b"", payload, 1, 60))
    with pytest.RaisesGroup(pytest.RaisesExc(match="restart the worker")):
        await queue_consumer.run()
    request_task.cancel()


def test_metrics_count_inverse_problem_requests():
    with (
        serve_in_background(ServeSettings(port=0, refiners=0)) as url,
        ServiceTestClient(url) as api,
    ):
        route, model = "/v1/problems/elliptic/posterior", {"model": "elliptic"}
        assert 'kind="posterior",model="elliptic"' in api.get("/metrics").text
        assert api.send_json("POST", route, {"observation": [25.1, 75.2]}).is_success
        assert api.send_json("POST", route, {"observation": [1]}).status_code == 422
        wait_until(lambda: api.get_metric("eitflow_results_total", **model, outcome="result") == 1)
        for stage in ("admission", "queue", "summary", "sampling", "bands", "delivery"):
            assert api.get_metric("eitflow_stage_seconds_count", **model, stage=stage) == 1
        assert api.get_metric("eitflow_end_to_end_seconds_count", **model) == 1
        assert api.get_metric("eitflow_refusals_total", code="invalid_input") == 1


def test_warm_up_compiles_what_a_frame_with_objects_needs():
    kernels = moments.compute_moments, moments.discard_absent, moments.select_quantiles
    assert len(warm_up_object_finder()) == 1
    signatures = [list(kernel.signatures) for kernel in kernels]
    workload = get_workload("tank16")
    assert workload.create_posterior_function()(workload.frames[0]).objects
    assert [kernel.signatures for kernel in kernels] == signatures
