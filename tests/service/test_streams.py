"""Streams over HTTP and websockets, with the stub worker."""

import pytest
from websockets import ConnectionClosed, InvalidStatus

from eitflow.schemas import wire
from testing.processes import wait_until
from testing.service_client import receive_message
from testing.stub_worker import DELAY, RAISE, REJECT, make_frame


@pytest.fixture
def api(start_service):
    client = start_service(threads=2)
    assert client.put_stream("s").status_code == 201
    return client


def test_duplicate_seq_is_dropped_and_skipped_seq_is_rejected(api):
    frames = [(0, None), (1, 1), (1, 1), (3, 3), (4, 2)]
    replies = [api.post_frame("s", make_frame(echo), seq=seq) for echo, seq in frames]
    assert [reply.status_code for reply in replies] == [202, 202, 202, 409, 202]
    assert replies[2].json() == {"type": "ack", "seq": 1, "duplicate": True}
    assert replies[3].json()["expected"] == 2
    assert [message["echo"] for message in api.read_results("s", 3)] == [0, 1, 4]


def test_results_are_ordered_and_a_failed_frame_yields_an_error(api):
    for behavior in (DELAY, REJECT, RAISE, 0):
        api.post_frame("s", make_frame(behavior=behavior), time=10.5 + behavior)
    assert [
        (m["seq"], m["type"], m.get("status"), m["time"]) for m in api.read_results("s", 4)
    ] == [
        (0, "result", None, 14.5),
        (1, "error", 422, 12.5),
        (2, "error", 500, 13.5),
        (3, "result", None, 10.5),
    ]
    assert api.get_metric("eitflow_results_total", outcome="error") == 2


def test_worker_rejection_of_a_one_shot_frame_is_a_4xx(api):
    response = api.post_posterior("star", make_frame(behavior=REJECT))
    assert (response.status_code, response.json()["detail"]) == (422, "this frame is unusable")


def test_subscriber_starts_at_new_frames_or_resumes_after_a_seq(api):
    api.post_frame("s", make_frame())
    with api.open_websocket("s/results?format=json") as socket:
        api.post_frame("s", make_frame())
        assert wire.from_json(text := socket.recv(60))["seq"] == 1
    assert isinstance(text, str)
    assert api.read_results("s", 1, after=0)[0]["seq"] == 1


def test_websocket_replies_to_each_message_in_order_and_stays_open(api):
    messages = [
        wire.to_msgpack({"voltages": make_frame()}),
        "not json",
        wire.to_json({"voltages": [1.0], "seq": 1}).decode(),
        wire.to_msgpack({"voltages": make_frame(), "seq": 2}),
        wire.to_json({"voltages": make_frame()}).decode(),
    ]
    with api.open_websocket("s/frames") as socket:
        for message in messages:
            socket.send(message)
        replies = [receive_message(socket) for _ in messages]
    assert [(reply["type"], reply.get("seq"), reply.get("status")) for reply in replies] == [
        ("ack", 0, None),
        ("error", None, 422),
        ("error", 1, 422),
        ("error", 2, 409),
        ("ack", 1, None),
    ]


def test_frames_sent_just_before_closing_are_accepted(api):
    with api.open_websocket("s/frames", max_queue=None) as socket:
        for echo in range(100):
            socket.send(wire.to_msgpack({"voltages": make_frame(echo)}))
    assert [message["echo"] for message in api.read_results("s", 100)] == list(range(100))


def test_repeated_put_preserves_the_seq(api):
    uid = api.get_stream("s")["uid"]
    api.post_frame("s", make_frame())
    response = api.put_stream("s", grid=16, first_seq=50)
    assert (response.status_code, response.json()["next_seq"], response.json()["uid"]) == (
        200,
        1,
        uid,
    )
    assert api.get_stream("s")["setup"] == {"grid": 16}
    assert api.put_stream("resumed", first_seq=50).json()["next_seq"] == 50
    streams = api.get("/v1/streams").json()["streams"]
    assert [stream["id"] for stream in streams] == ["resumed", "s"]


def test_deleting_a_stream_closes_its_subscribers(api):
    with api.open_websocket("s/results") as socket:
        assert api.delete("/v1/streams/s").status_code == 204
        assert api.post_frame("s", make_frame()).status_code == 404
        api.put_stream("s")
        with pytest.raises(ConnectionClosed, match="4404"):
            socket.recv(60)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("other/results", 404),
        ("other/frames", 404),
        ("s/results?after=soon", 422),
        ("s/results?format=xml", 422),
        ("%3Cb%3E/results", 422),
    ],
)
def test_invalid_handshake_returns_a_problem(api, path, status):
    with pytest.raises(InvalidStatus) as rejection, api.open_websocket(path):
        pass
    assert wire.from_json(bytes(rejection.value.response.body))["status"] == status


def test_full_backlog_rejects_immediately_and_loses_no_frame(start_service):
    api = start_service(max_backlog=2, threads=1)
    api.put_stream("s")
    replies = (api.post_frame("s", make_frame(behavior=DELAY)) for _ in range(20))
    rejection = next(reply for reply in replies if reply.status_code != 202)
    assert (rejection.status_code, rejection.headers["retry-after"]) == (429, "1")
    accepted = rejection.json()["expected"]
    assert [message["seq"] for message in api.read_results("s", accepted)] == list(range(accepted))
    assert api.post_frame("s", make_frame()).json()["seq"] == accepted
    assert api.get_metric("eitflow_refusals_total", code="overloaded") == 1


def test_streams_subscribers_and_messages_are_bounded(start_service):
    api = start_service(max_streams=1, max_subscribers=1, max_body_mb=0.01)
    assert [api.put_stream(id).status_code for id in "ab"] == [201, 429]
    with api.open_websocket("a/results"), pytest.raises(InvalidStatus, match="429"):
        api.read_results("a", 1)
    wait_until(lambda: api.get_metric("eitflow_subscribers") == 0)
    with api.open_websocket("a/frames") as socket:
        socket.send(20_000 * " ")
        with pytest.raises(ConnectionClosed, match="1009"):
            socket.recv(60)


def test_old_results_expire(start_service):
    api = start_service(keep_results_seconds=0.01)
    api.put_stream("s")
    for _ in range(3):
        api.post_frame("s", make_frame())
    wait_until(lambda: api.get_stream("s")["first_kept_seq"] == 3)
    [gap] = api.read_results("s", 1, after=0)
    assert (gap["type"], gap["first"], gap["last"]) == ("gap", 1, 2)


def test_idle_streams_expire(start_service):
    api = start_service(idle_stream_seconds=0.01)
    assert api.put_stream("s").status_code == 201
    wait_until(lambda: api.get("/v1/streams/s").status_code == 404)
