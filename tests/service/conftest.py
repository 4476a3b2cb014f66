from contextlib import ExitStack

import pytest
import redis

from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing import stub_worker
from testing.processes import RedisProcess
from testing.service_client import ServiceTestClient


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisProcess(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_client(redis_server):
    """A client of an empty Redis."""
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
        yield client


@pytest.fixture
def start_service():
    """Return a function that starts a service with the stub worker and the given settings."""
    with ExitStack() as stack:

        def start_service(**options):
            settings = ServeSettings(port=0, refiners=0, **options)
            url = stack.enter_context(serve_in_background(settings, stub_worker.load_stub_executor))
            return stack.enter_context(ServiceTestClient(url))

        yield start_service


@pytest.fixture(scope="package")
def service():
    """The in-process service, with the shipped models."""
    with serve_in_background(ServeSettings(port=0)) as url, ServiceTestClient(url) as client:
        yield client


@pytest.fixture(scope="session")
def frames(benchmark_data):
    return benchmark_data["star"]["voltages"].astype(float)
