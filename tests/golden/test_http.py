"""Statuses, media types and fields of the HTTP routes."""

import base64

import numpy as np
import pytest

from tests.golden.release import EIT_MODELS, PROBLEM_MODELS
from tests.golden.service_client import decode_response

SAMPLING = {"samples": 101, "grid": 8}
REFINEMENT = {"method": "imh", "proposals": 200, "max_seconds": 120, "samples": 20}
SEIR_REQUEST = {
    "design": [[1], [2], [3]],
    "observation": [[0.9, 0.1], [10.8, 2.0], [18.7, 15.5]],
    "noise": 0.2,
}
# Method, path and keyword arguments of httpx, by case.
INVALID_REQUESTS = {
    "unknown-model": ("POST", "/v1/eit/unknown/posterior", {"json": {"voltages": [1.0]}}),
    "unknown-stream": ("GET", "/v1/streams/unknown", {}),
    "unknown-route": ("GET", "/v1/unknown", {}),
    "wrong-length": ("POST", "/v1/eit/star/posterior", {"json": {"voltages": [1.0]}}),
    "unknown-field": ("PUT", "/v1/streams/invalid", {"json": {"model": "star", "unknown": 1}}),
    "malformed-json": ("POST", "/v1/eit/star/posterior", {"content": "{"}),
    "no-likelihood": ("POST", "/v1/eit/tank16/refine", {"json": {"voltages": [1.0]}}),
    "too-large": ("POST", "/v1/eit/star/posterior", {"content": " " * (2**20 + 1)}),
    "foreign-origin": ("GET", "/v1/models", {"headers": {"Origin": "http://example.invalid"}}),
}


def test_models(service, assert_released):
    models = {model["name"]: model for model in service.get("/v1/models").json()["models"]}
    assert_released({name: models[name] for name in EIT_MODELS + PROBLEM_MODELS}, tolerance=0)


def test_rigs(service, assert_released):
    assert_released({rig["name"]: rig for rig in service.get("/v1/rigs").json()["rigs"]})


def test_probes(service, assert_released):
    assert_released({path: decode_response(service.get(path)) for path in ("/healthz", "/readyz")})


def test_posterior_as_msgpack(service, inputs, assert_released):
    reference, voltages = inputs["kit4"]
    body = {"voltages": voltages, "reference": reference, "rig": "kit4", **SAMPLING}
    assert_released(service.send_request("POST", "/v1/eit/tank16/posterior", body))


def test_posterior_as_json(service, inputs, assert_released):
    body = {"voltages": inputs["benchmark"][0].tolist(), **SAMPLING}
    response = decode_response(service.post("/v1/eit/star/posterior", json=body))
    result = response["body"]
    assert result["median"][0][0] is None
    for name in ("median", "mean", "std", "inclusion_probability"):
        result[name] = np.array(result[name], float)
    assert_released(response)


def test_problem_posterior(service, assert_released):
    body = {**SEIR_REQUEST, "samples": 20}
    assert_released(service.send_request("POST", "/v1/problems/seir/posterior", body))


def test_refinement(service, inputs, assert_released):
    """Only types are compared, as rounding can change an accept-reject decision."""
    eit_body = {"voltages": inputs["benchmark"][0], "grid": 8, **REFINEMENT}
    problem_body = {"observation": [27.5, 79.7], **REFINEMENT}
    responses = [
        service.post_refinement("/v1/eit/star/refine", eit_body),
        service.post_refinement("/v1/problems/elliptic/refine", problem_body),
    ]
    assert_released(responses, type_only=["body"])


def test_stream_lifecycle(service, inputs, assert_released):
    path, frames = "/v1/streams/lifecycle", inputs["eidors"]
    declaration = {"model": "tank16", "rig": "eidors", "reference_frames": 2, **SAMPLING}
    frame = {"voltages": frames[0], "seq": 0}
    requests = {
        "create": ("PUT", path, declaration),
        "repeat": ("PUT", path, declaration),
        "describe": ("GET", path),
        "next-frames-as-reference": ("POST", f"{path}/reference", {"frames": 3}),
        "next-frame-as-reference": ("POST", f"{path}/reference", {}),
        "given-reference": ("POST", f"{path}/reference", {"reference": frames[1]}),
        "frame": ("POST", f"{path}/frames", frame),
        "duplicate-frame": ("POST", f"{path}/frames", frame),
        "frame-ahead": ("POST", f"{path}/frames", {**frame, "seq": 5}),
    }
    responses = {name: service.send_request(*request) for name, request in requests.items()}
    service.read_events("lifecycle", 1)
    responses["list"] = listing = service.send_request("GET", "/v1/streams")
    streams = listing["body"]["streams"]
    listing["body"]["streams"] = [stream for stream in streams if stream["id"] == "lifecycle"]
    responses["delete"] = service.send_request("DELETE", path)
    assert_released(responses, type_only=["time", "setup_id"])


def test_recording_upload(service, inputs, assert_released):
    rows = [",".join(map(str, frame)) for frame in inputs["eidors"][:3]]
    content = base64.b64encode("\n".join([*rows, "1,2"]).encode()).decode()
    body = {"files": {"frames.csv": content}, "rig": "eidors", "reference": "0:2"}
    assert_released(service.send_request("POST", "/v1/recordings", body))


@pytest.mark.parametrize("case", INVALID_REQUESTS)
def test_error_response(case, service, assert_released):
    method, path, options = INVALID_REQUESTS[case]
    assert_released(decode_response(service.request(method, path, **options)))


def test_errors_of_a_gateway_without_workers(start_redis, start_gateway, inputs, assert_released):
    api_key, frame = "golden-test-key", {"voltages": inputs["benchmark"][0].tolist()}
    with (
        start_redis() as url,
        start_gateway(redis=url, api_key=api_key, max_backlog=1) as gateway,
    ):
        responses = {"no-key": gateway.get("/v1/models")}
        assert gateway.get("/v1/models", headers={"X-API-Key": api_key}).is_success
        gateway.headers["Authorization"] = f"Bearer {api_key}"
        gateway.put_stream("full", {"model": "star"})
        gateway.post_frames("full", inputs["benchmark"])
        responses["full-backlog"] = gateway.post("/v1/streams/full/frames", json=frame)
        responses["no-worker"] = gateway.post("/v1/eit/star/posterior", json=frame)
        responses["not-ready"] = gateway.get("/readyz")
        subprotocols = ["eitflow", f"key.{api_key.encode().hex()}"]
        with gateway.open_websocket("/v1/streams/full/results", subprotocols=subprotocols) as ws:
            assert ws.subprotocol == "eitflow"
    assert "retry-after" in responses["full-backlog"].headers
    assert_released({name: decode_response(response) for name, response in responses.items()})
