"""For any input, the response is timely, matches the schema and is never a 5xx."""

import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from eitflow.schemas import wire
from testing.service_client import receive_message

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_schemathesis_finds_no_failure(service, mode):
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")

    @settings(max_examples=150, suppress_health_check=list(HealthCheck))
    @given(schema.as_strategy(generation_mode=mode), st.sampled_from(["star", "tank16", None]))
    def check_case(case, model):
        if model:  # Random names cause a 404 before the body is parsed.
            service.put_stream("fuzz", "tank16", rig="benchmark", reference_frames=1)
            valid_names = {"model": model, "id": "fuzz", "name": "elliptic"}
            case.path_parameters = {name: valid_names[name] for name in case.path_parameters or {}}
        if case.path.endswith("refine") and isinstance(case.body, dict):
            case.body["max_seconds"] = 0.5
        case.call_and_validate(checks=CHECKS, timeout=120)

    check_case()


def test_every_openapi_example_succeeds(service):
    statuses = {}
    operations = [
        (method, path, operation)
        for path, methods in service.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
    ]
    for method, path, operation in sorted(operations, key=lambda item: item[:2], reverse=True):
        names = {
            parameter["name"]: next(iter(parameter["examples"].values()))["value"]
            for parameter in operation.get("parameters", ())
            if parameter["required"]
        }
        body = operation.get("requestBody")
        example = body and body["content"]["application/json"]["example"]
        response = service.request(method, path.format(**names), json=example)
        statuses[method, path] = response.status_code
    assert {route: status for route, status in statuses.items() if status >= 300} == {}


def test_docs_page_loads_no_external_assets(service):
    page = service.get("/docs").text
    assert "://" not in page
    assets = re.findall(r'(?:src|href)="(.+?)"', page)
    assert {service.get(url).status_code for url in assets} == {200}


scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text()
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
arrays = st.fixed_dictionaries(
    {
        "dtype": st.sampled_from(["<f4", "<f8", "O"]) | values,
        "shape": st.lists(st.integers(-2, 2**62), max_size=3) | values,
        "data": st.binary() | values,
    }
)
readings = st.floats(-1e15, 1e15).map(lambda value: 195 * [value]) | st.floats().map(
    lambda value: [value, *194 * [0.01]]
)
bodies = values | st.fixed_dictionaries(
    {"voltages": readings | arrays | values},
    optional={"seq": st.integers(0, 3) | scalars, "time": scalars},
)
messages = (
    st.text()
    | st.binary()
    | bodies.map(wire.to_msgpack)
    | bodies.map(lambda body: json.dumps(body, default=list))
)


@settings(max_examples=100)
@given(st.lists(messages, min_size=1, max_size=6))
def test_every_websocket_message_gets_a_reply_and_every_accepted_frame_a_result(
    service, sent_messages
):
    first_seq = service.put_stream("sockets", samples=10, grid=8).json()["next_seq"]
    with service.open_websocket("sockets/frames") as socket:
        for message in sent_messages:
            socket.send(message)
        replies = [receive_message(socket) for _ in sent_messages]
    assert all(reply["type"] == "ack" or reply["status"] in (409, 422) for reply in replies)
    accepted = [reply["seq"] for reply in replies if reply.get("duplicate") is False]
    results = service.read_results("sockets", len(accepted), after=first_seq - 1)
    assert [result["seq"] for result in results] == accepted
    assert all(result.get("status", 200) < 500 for result in results)
