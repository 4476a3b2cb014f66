"""Streams that average their reference from their own frames."""

import numpy as np
import pytest

from testing.service_client import receive_message
from testing.stub_worker import make_frame

TANK = {"model": "tank16", "rig": "benchmark"}


def is_reference_frame(message):
    return any(warning["code"] == "collecting_reference" for warning in message["warnings"])


def test_later_frames_are_imaged_against_the_mean_of_the_first(service, tank16, frames):
    service.put_stream("tank", **TANK, reference_frames=3, samples=50)
    initial_frames = [frames[0] * gain for gain in (0.99, 1.0, 1.02)]
    with service.open_websocket("tank/results") as socket:
        for voltages in (*initial_frames, frames[1]):
            service.post_frame("tank", voltages)
        messages = [receive_message(socket) for _ in range(4)]
    assert [message["type"] for message in messages] == 4 * ["result"]
    assert [is_reference_frame(message) for message in messages] == [True, True, True, False]
    local = tank16.posterior(
        frames[1], reference=sum(initial_frames) / 3, rig="benchmark", samples=50
    )
    np.testing.assert_array_equal(messages[3]["mean"], local.mean)


def test_only_valid_accepted_frames_are_averaged(start_service):
    api = start_service()
    api.put_stream("s", **TANK, reference_frames=3)
    statuses = [
        api.post_frame("s", voltages, seq=seq).status_code
        for voltages, seq in [
            (np.zeros(195), 0),
            (make_frame(2), 0),
            (make_frame(2), 0),
            (make_frame(100), 5),
            (make_frame(np.nan), 1),
            (make_frame(4), 2),
        ]
    ]
    assert statuses == [422, 202, 202, 409, 202, 202]
    assert api.get_stream("s")["setup"]["reference"] == make_frame(3).tolist()


def test_replaced_reference_survives_a_repeated_put(start_service):
    api = start_service()
    api.put_stream("s", **TANK, reference=make_frame(1))
    api.post_frame("s", make_frame(5))
    response = api.post("/v1/streams/s/reference", json={"frames": 2})
    assert response.json()["reference_frames_left"] == 2
    for echo in (6, 8, 20):
        api.post_frame("s", make_frame(echo))
    assert [is_reference_frame(message) for message in api.read_results("s", 4)] == [
        False,
        True,
        True,
        False,
    ]
    api.put_stream("s", **TANK, reference=make_frame(1))
    assert api.get_stream("s")["setup"]["reference"][0] == 7
    api.send_json("POST", "/v1/streams/s/reference", {"reference": make_frame(9)})
    assert api.get_stream("s")["setup"]["reference"][0] == 9


def test_misordered_reference_is_rejected_immediately(service, frames):
    ordered, transposed = frames[0], frames[0].reshape(15, 13).T.ravel()
    put_response = service.put_stream("ordered", **TANK, reference=transposed)
    assert service.get("/v1/streams/ordered").status_code == 404
    service.put_stream("ordered", **TANK, reference=ordered)
    replace_response = service.send_json(
        "POST", "/v1/streams/ordered/reference", {"reference": transposed}
    )
    for response in (put_response, replace_response):
        assert response.status_code == 422
        assert "is not in the order" in response.json()["detail"]
    assert service.get_stream("ordered")["setup"]["reference"] == ordered.tolist()


def test_result_has_the_id_of_its_setup(start_service):
    api, setup_ids = start_service(), []
    for echo in (1, 2):
        api.put_stream("s", **TANK, reference=make_frame(echo), include=["samples"], noise=0.01)
        api.post_frame("s", make_frame())
        setup_ids.append(api.get_stream("s")["setup_id"])
    assert [message["setup_id"] for message in api.read_results("s", 2)] == setup_ids
    assert len(set(setup_ids)) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (TANK, "reference_frames"),
        ({**TANK, "reference": make_frame(), "reference_frames": 1}, "not both"),
        ({"reference_frames": 1}, "takes no `reference`"),
    ],
)
def test_stream_requires_exactly_the_reference_source_that_its_model_needs(service, options, cause):
    response = service.put_stream("rejected", **options)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_without_a_worker_only_a_similar_reference_replaces_the_current_one(
    start_service, redis_server, redis_client, frames
):
    api, current = start_service(redis=redis_server.url), frames[0]
    assert api.put_stream("s", **TANK, reference=current).status_code == 201
    for invalid in (current.reshape(15, 13).T.ravel(), np.abs(current), 1e3 * current):
        responses = [
            api.put_stream("s", **TANK, reference=invalid),
            api.send_json("POST", "/v1/streams/s/reference", {"reference": invalid}),
        ]
        assert [response.status_code for response in responses] == [503, 503]
    assert api.put_stream("s", **TANK, reference=current).status_code == 200
    assert api.get_stream("s")["setup"]["reference"] == current.tolist()
    assert api.put_stream("s", **TANK, reference=1.01 * current).status_code == 200


@pytest.mark.parametrize(
    ("totals", "cause"),
    [
        ([make_frame()[:5], make_frame()[:5]], "has 5 readings"),
        ([make_frame(np.nan), make_frame()], "finite sums"),
        ([make_frame(), make_frame(-1)], "non-negative integer counts"),
    ],
)
def test_invalid_reference_totals_are_rejected(service, totals, cause):
    options = {"reference": make_frame(), "reference_frames": 2, "reference_totals": totals}
    response = service.put_stream("rejected", **TANK, **options)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
