"""A restartable service in this process, whose results name their frame and their reference."""

import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import redis

from eitflow.schemas.reference_id import compute_reference_id
from eitflow_service import lifecycle
from eitflow_service.jobs import JobConfig
from eitflow_service.responses import JobResult
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings, WorkerSettings
from eitflow_service.worker.worker import run_worker
from testing.processes import RedisProcess, find_free_port, wait_until
from testing.service_client import ServiceTestClient
from testing.stub_worker import make_frame

TANK = {"model": "tank16", "rig": "benchmark"}
JOB_SECONDS = 0.01
_IMAGES = dict.fromkeys(("median", "mean", "std", "inclusion_probability"), np.zeros((1, 1)))


def execute_echo_job(job, payload):
    """Return the first reading of the frame as `area.median`, and the reference's as `area.low`."""
    time.sleep(JOB_SECONDS)
    reference = JobConfig.unpack(job.config).options["reference"]
    area = {"median": float(payload.observation[0]), "low": float(reference[0]), "high": 0.0}
    fields = {
        "quantity": "class",
        "area": area,
        "reference_id": compute_reference_id(reference),
        "radius": {"value": 0.0, "percentile": 0.0},
        "layout": {"electrodes": 16, "first_electrode_deg": 0.0, "clockwise": True},
        "model": {"name": "tank16", "hash": "0"},
    }
    return JobResult({**_IMAGES, **fields, "warnings": [], "timing_ms": {}})


def get_echoes(events):
    """Return the first reading of each event's frame and of its reference."""
    return [(event.area.median, event.area.low) for event in events]


def make_frames(*echoes):
    return [make_frame(echo) for echo in echoes]


def _load_echo_executor(settings):
    return execute_echo_job, "echo"


class EchoService:
    """Without `redis_process`, a restart loses every stream and every unanswered frame."""

    def __init__(self, redis_process=None):
        self.redis_process = redis_process
        url = redis_process and redis_process.url
        self._settings = ServeSettings(
            port=find_free_port(),
            redis=url,
            refiners=0,
            threads=1,
            drain_seconds=1e-3,
            log_level="error",
        )
        self._stack = ExitStack()
        self.url = self._start_gateway()
        self.api = ServiceTestClient(self.url)

    def restart_gateway(self):
        self._stack.close()
        self._start_gateway()

    def save_redis(self):
        with redis.Redis.from_url(self.redis_process.url) as client:
            client.save()

    def roll_back_redis(self):
        """Kill Redis, which restarts from the last `save_redis`."""
        self.redis_process.kill()
        self.redis_process.start()
        self.wait_until_ready()

    def wait_until_ready(self):
        wait_until(lambda: self.api.get("/readyz").is_success)

    def close(self):
        self.api.close()
        self._stack.close()

    def _start_gateway(self):
        return self._stack.enter_context(serve_in_background(self._settings, _load_echo_executor))


@contextmanager
def start_echo_service(broker_name, directory):
    """Run the service on the broker "memory", or on a "redis" that saves only on request."""
    with ExitStack() as stack:
        redis_process = None
        if broker_name == "redis":
            redis_process = stack.enter_context(RedisProcess(directory, "--appendonly", "no"))
            settings = WorkerSettings(redis=redis_process.url, refiners=0, threads=1)
            main, stop = partial(run_worker, settings, load=_load_echo_executor), threading.Event()
            worker = threading.Thread(target=lifecycle.run_event_loop, args=(main, stop))
            worker.start()
            stack.callback(worker.join)
            stack.callback(stop.set)
        service = EchoService(redis_process)
        stack.callback(service.close)
        service.wait_until_ready()
        yield service
