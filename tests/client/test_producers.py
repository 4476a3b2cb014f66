"""A stream has one producer at a time, and images each frame against the intended reference."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from eitflow import Client, ConflictError
from eitflow.client import Gap
from testing.processes import wait_until
from testing.service_client import receive_message
from testing.stub_worker import make_frame
from tests.client.echo_service import TANK, get_echoes, make_frames, start_echo_service

only_memory = pytest.mark.parametrize("service", ["memory"], indirect=True)
only_redis = pytest.mark.parametrize("service", ["redis"], indirect=True)


@pytest.fixture(params=["memory", "redis"])
def service(request, tmp_path):
    with start_echo_service(request.param, tmp_path) as service:
        yield service


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


def post_frames(service, *echoes):
    for frame in make_frames(*echoes):
        service.api.post_frame("s", frame).raise_for_status()


def test_each_run_averages_its_own_reference(client):
    for first in (10, 20):
        with client.stream("s", **TANK, reference_frames=2) as stream:
            *_, last = stream.map(make_frames(first, first + 2, 99))
        assert get_echoes([last]) == [(99, first + 1)]
    with client.stream("s", **TANK, reference=client.get_reference("s")) as stream:
        assert [event.reference_id for event in stream.map(make_frames(5))] == [last.reference_id]


def test_second_subject_is_imaged_against_its_own_first_frame(client):
    for first in (10, 20):
        with client.stream("s", "lungs16", rig="benchmark") as stream:
            assert get_echoes(stream.map(make_frames(first, 99))) == [(first, first), (99, first)]


def test_newcomer_is_rejected_and_changes_nothing(service, client):
    with client.stream("s", **TANK, reference=make_frame(1)) as stream:
        with pytest.raises(ConflictError, match="'s' has another producer"):
            client.stream("s", **TANK, reference=make_frame(2))
        responses = [
            service.api.put_stream("s", **TANK, reference=make_frame(2)),
            service.api.post_frame("s", make_frame(3)),
            service.api.delete("/v1/streams/s/lease?producer=other"),
        ]
        assert [response.json()["code"] for response in responses] == 3 * ["producer_conflict"]
        assert get_echoes(stream.map(make_frames(7))) == [(7, 1)]


def test_one_of_two_simultaneous_producers_wins(service):
    def open_stream(client, echo):
        return echo, client.stream("s", **TANK, reference=make_frame(echo))

    with Client(service.url) as first, Client(service.url) as second, ThreadPoolExecutor() as pool:
        futures = [pool.submit(open_stream, first, 1), pool.submit(open_stream, second, 2)]
        winner, loser = sorted(futures, key=lambda future: future.exception() is not None)
        assert isinstance(loser.exception(), ConflictError)
        echo, stream = winner.result()
        assert get_echoes(stream.map(make_frames(7))) == [(7, echo)]


def test_open_websocket_without_a_token_holds_the_stream(service, client):
    service.api.put_stream("s", **TANK, reference=make_frame(1))
    with service.api.open_websocket("s/frames") as socket:
        socket.send('{"heartbeat": true}')
        assert receive_message(socket) == {"type": "heartbeat", "next_seq": 0}
        with pytest.raises(ConflictError):
            client.stream("s", **TANK, reference_frames=1)
    with client.stream("s", **TANK, reference_frames=1) as stream:
        assert get_echoes(stream.map(make_frames(7))) == [(7, 7)]


@only_memory
def test_newcomer_replaces_a_killed_producer(service, client):
    program = (
        "import os, eitflow\n"
        f"eitflow.Client('{service.url}').stream('s', **{TANK}, reference_frames=5)\n"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    with client.stream("s", **TANK, reference_frames=1) as stream:
        assert get_echoes(stream.map(make_frames(7))) == [(7, 7)]


def test_replaced_producer_cannot_add_frames(service, client):
    service.api.put_stream("s", **TANK, reference=make_frame(1), producer="first")
    request = "POST", "/v1/streams/s/frames?producer=first", {"voltages": make_frame()}
    assert service.api.send_json(*request).status_code == 202
    assert service.api.delete("/v1/streams/s/lease?producer=first").status_code == 204
    client.stream("s", **TANK, reference=make_frame(2)).close()
    assert service.api.send_json(*request).json()["code"] == "producer_conflict"


def test_producer_without_a_token_never_gets_a_reference_that_replaced_its_own(service, client):
    client.stream("s", **TANK, reference=make_frame(1)).close()
    post_frames(service, 5)
    service.api.put_stream("s", **TANK, reference=make_frame(2))
    service.api.delete("/v1/streams/s/lease").raise_for_status()
    for _ in range(2):
        client.stream("s", **TANK, reference=make_frame(3)).close()
    assert "PUT the stream again" in service.api.post_frame("s", make_frame(6)).json()["detail"]
    service.api.put_stream("s", **TANK, reference=make_frame(2))
    post_frames(service, 6)
    assert [message["area"]["low"] for message in service.api.read_results("s", 2)] == [1, 2]


def test_restarted_seq_is_rejected_unless_the_frame_is_the_same(service):
    service.api.put_stream("s", **TANK, reference=make_frame(1))
    post_frames(service, 5, 6)
    resent, new = (service.api.post_frame("s", make_frame(echo), seq=0) for echo in (5, 7))
    assert (resent.status_code, resent.json()["duplicate"]) == (202, True)
    assert (new.status_code, new.json()["expected"]) == (409, 2)


@only_memory
def test_partly_averaged_reference_survives_a_restart(service, client):
    with client.stream("s", **TANK, reference_frames=20) as stream:
        list(stream.map(make_frames(*range(1, 6))))
        service.restart_gateway()
        echoes = get_echoes(stream.map(make_frames(*range(6, 21), 99)))
    assert [reference for _, reference in echoes] == [*14 * [1], 10.5, 10.5]


@only_memory
@pytest.mark.parametrize(("body", "expected"), [({"reference": make_frame(2)}, 2), ({}, 7)])
def test_reference_from_another_caller_survives_a_restart(service, client, body, expected):
    with client.stream("s", **TANK, reference=make_frame(1)) as stream:
        list(stream.map(make_frames(5)))
        service.api.send_json("POST", "/v1/streams/s/reference", body).raise_for_status()
        service.restart_gateway()
        assert get_echoes(stream.map(make_frames(7, 8))) == [(7, expected), (8, expected)]


@only_memory
def test_unanswered_frames_keep_their_own_references_through_a_restart(service, client):
    with client.stream("s", **TANK, reference=make_frame(1)) as stream:
        for frame in make_frames(*60 * [5]):
            stream.send(frame)
        client.take_reference("s", frames=2)
        service.restart_gateway()
        echoes = get_echoes(stream.map(make_frames(6, 8, 9)))
    assert echoes == [*60 * [(5, 1)], (6, 6), (8, 7), (9, 7)]


@only_redis
def test_producer_restores_a_reference_that_redis_has_lost(service, client):
    with client.stream("s", **TANK, reference=make_frame(1)) as stream:
        service.save_redis()
        client.take_reference("s", reference=make_frame(2))
        list(stream.map(make_frames(5)))
        service.roll_back_redis()
        assert get_echoes(stream.map(make_frames(6))) == [(6, 2)]


@only_redis
def test_worker_does_not_reuse_a_reference_that_redis_has_lost(service):
    service.api.put_stream("s", **TANK, reference=make_frame(1))
    service.save_redis()
    for echo in (2, 3):
        service.roll_back_redis()
        service.api.put_stream("s", **TANK, reference=make_frame(echo)).raise_for_status()
        post_frames(service, 5)
        assert service.api.read_results("s", 1)[0]["area"]["low"] == echo


@only_redis
@pytest.mark.parametrize("new_count", [1, 3, 5])
@pytest.mark.parametrize("restarts_gateway", [False, True])
def test_subscriber_gets_a_gap_and_every_new_frame_after_a_rollback(
    service, client, new_count, restarts_gateway
):
    service.api.put_stream("s", **TANK, reference=make_frame(1))
    events = client.watch("s")
    post_frames(service, 0, 1)
    wait_until(lambda: service.api.get_stream("s")["backlog"] == 0)
    service.save_redis()
    post_frames(service, 2, 3, 4)
    assert [event.seq for event in islice(events, 5)] == [0, 1, 2, 3, 4]
    if restarts_gateway:
        service.restart_gateway()
    service.roll_back_redis()
    post_frames(service, *range(10, 10 + new_count))
    gap, results = next(events), (event for event in events if not isinstance(event, Gap))
    assert (gap.is_rollback, gap.last) == (True, 4)
    assert [(event.seq, event.area.median) for event in islice(results, new_count)] == [
        (2 + index, 10 + index) for index in range(new_count)
    ]


def test_subscription_beyond_the_end_is_rejected(service, client):
    service.api.put_stream("s", **TANK, reference=make_frame(1))
    post_frames(service, 5)
    with pytest.raises(ConflictError, match="after=1 is beyond the end"):
        next(client.watch("s", after=1))
