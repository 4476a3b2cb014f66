import pytest

from eitflow import Client
from testing.processes import GatewayProcess

API_KEY = "a-key/for+tests"


@pytest.fixture(scope="package")
def authenticated_gateway():
    """A gateway that requires API_KEY, with a backlog so small that any burst gets status 429."""
    with GatewayProcess(api_key=API_KEY, max_backlog=32, refiners=1) as gateway:
        yield gateway


@pytest.fixture
def client(authenticated_gateway, monkeypatch):
    monkeypatch.setenv("EITFLOW_API_KEY", API_KEY)
    with Client(authenticated_gateway.url) as client:
        yield client


@pytest.fixture(scope="session")
def frames(benchmark_data):
    return benchmark_data["star"]["voltages"]
