"""Analyzing uploaded files on a worker. The viewer's tests compare the figures."""

import multiprocessing
from base64 import b64encode

from eitflow.schemas import wire
from testing.processes import wait_until

PATH = "/v1/eit/lungs16/analysis"
BODY = {"rig": "eidors", "files": {"short.csv": b64encode(208 * b"1,").decode()}}


def wait_for_child(response, other_children):
    """Return the process that runs the analysis, and the response's remaining lines."""
    lines = response.iter_lines()
    assert wire.from_json(next(lines)) == {"type": "heartbeat"}
    (child,) = wait_until(lambda: set(multiprocessing.active_children()) - other_children)
    return child, lines


def test_closing_the_connection_kills_the_analysis(start_service):
    service, other_children = start_service(), set(multiprocessing.active_children())
    wait_until(lambda: service.get("/readyz").is_success)
    with service.stream("POST", PATH, json=BODY) as response:
        child, _ = wait_for_child(response, other_children)
    wait_until(lambda: child.exitcode is not None)
    assert child.exitcode < 0


def test_death_of_the_process_is_reported(start_service):
    service, other_children = start_service(), set(multiprocessing.active_children())
    wait_until(lambda: service.get("/readyz").is_success)
    with service.stream("POST", PATH, json=BODY) as response:
        child, lines = wait_for_child(response, other_children)
        child.kill()
        *_, error = map(wire.from_json, lines)
    assert (error["type"], error["status"]) == ("error", 500)
    assert "process died" in error["detail"]


def test_model_must_be_for_chests(start_service):
    response = start_service().post("/v1/eit/tank16/analysis", json=BODY)
    assert response.status_code == 422
    assert "not for chests" in response.json()["detail"]
