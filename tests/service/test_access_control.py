import subprocess

import pytest
from websockets import InvalidStatus

from eitflow.schemas import wire
from testing.processes import EITFLOW, GatewayProcess
from testing.service_client import ServiceTestClient
from testing.stub_worker import PROGRAM

KEY = "a-key/for+tests"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def gateway():
    with GatewayProcess(PROGRAM, api_key=KEY, allowed_hosts="eit.lab.example") as gateway:
        yield gateway


@pytest.fixture
def api(gateway):
    with ServiceTestClient(gateway.url) as client:
        client.put("/v1/streams/s", json={"model": "star"}, headers=BEARER).raise_for_status()
        yield client


@pytest.mark.parametrize("path", ["/v1/models", "/v1/streams", "/v1/streams/s", "/metrics"])
def test_data_routes_require_the_key(api, path):
    credentials = [{}, {"Authorization": "Bearer wrong"}, BEARER, {"X-API-Key": KEY}]
    statuses = [api.get(path, headers=headers).status_code for headers in credentials]
    assert statuses == [401, 401, 200, 200]


@pytest.mark.parametrize("path", ["/", "/viewer/main.js", "/docs", "/healthz", "/readyz"])
def test_pages_and_probes_require_no_key(api, path):
    assert api.get(path).status_code == 200


@pytest.mark.parametrize("path", ["s/frames", "s/results"])
def test_websockets_require_the_key(api, path):
    with pytest.raises(InvalidStatus, match="401"), api.open_websocket(path):
        pass
    with api.open_websocket(path, additional_headers=BEARER) as socket:
        assert socket.subprotocol is None
    with api.open_websocket(path, subprotocols=["eitflow", f"key.{KEY.encode().hex()}"]) as socket:
        assert socket.subprotocol == "eitflow"


def test_log_is_json_and_never_contains_the_key(api, gateway):
    api.get("/v1/models", params={"key": KEY}, headers=BEARER)
    with pytest.raises(InvalidStatus), api.open_websocket(f"s/results?key={KEY}"):
        pass
    events = [wire.from_json(line) for line in gateway.read_log().splitlines()]
    assert [event["event"] for event in events] == ["worker started", "serving"]
    assert KEY not in gateway.read_log()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1", "Host": "localhost:2"}, 403),
        ({"Origin": "http://rebound.example", "Host": "rebound.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "http://localhost:2", "Host": "localhost:2"}, 200),
        ({"Host": "[::1]:2"}, 200),
        ({"Origin": "https://eit.lab.example", "Host": "eit.lab.example"}, 200),
    ],
)
def test_cross_site_requests_are_rejected(api, headers, status):
    assert api.get("/v1/models", headers=BEARER | headers).status_code == status


@pytest.mark.parametrize("path", ["/metrics", "/healthz", "/readyz"])
def test_monitors_may_use_an_internal_host_name(api, service, path):
    host = {"Host": "gateway:8000"}
    assert api.get(path, headers=BEARER | host).status_code == 200
    assert api.get("/metrics", headers=host).status_code == 401
    assert service.get(path, headers=host).status_code == 403  # This one has no API key.


def test_cross_site_requests_are_rejected_without_an_api_key(service):
    assert service.get("/v1/models", headers={"Host": "rebound.example"}).status_code == 403
    with (
        pytest.raises(InvalidStatus, match="403"),
        service.open_websocket("s/results", origin="https://other.example"),
    ):
        pass


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("serve --host 0.0.0.0", "EITFLOW_API_KEY"),
        ("serve --port {port}", "another --port"),
        ("worker", "--redis URL"),
    ],
)
def test_invalid_settings_exit_with_a_one_line_error(gateway, arguments, remedy):
    command = [*EITFLOW, *arguments.format(port=gateway.port).split()]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == 1
    [line] = process.stderr.splitlines()
    assert remedy in line
