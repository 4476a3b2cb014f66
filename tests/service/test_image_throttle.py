"""A subscriber that receives images only on request."""

from testing.service_client import receive_message
from testing.stub_worker import REJECT, make_frame


def receive_summary(socket):
    message = receive_message(socket)
    return message["seq"], message["type"], "images" in message


def test_every_frame_is_reported_and_a_request_returns_the_latest_images_once(start_service):
    api = start_service()
    api.put_stream("s")
    with api.open_websocket("s/results?images=on_request") as socket:
        for voltages in (make_frame(), make_frame(), make_frame(behavior=REJECT)):
            api.post_frame("s", voltages)
        summaries = [receive_summary(socket) for _ in range(3)]
        assert summaries == [(0, "result", False), (1, "result", False), (2, "error", False)]
        socket.send("images")
        assert receive_summary(socket) == (1, "result", True)
        socket.send("images")
        socket.ping().wait()
        for _ in range(2):
            api.post_frame("s", make_frame())
        assert [receive_summary(socket) for _ in range(2)] == [
            (3, "result", True),
            (4, "result", False),
        ]
