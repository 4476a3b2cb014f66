"""Events and close codes of the two websocket routes."""

import json

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from tests.golden.polling import TIMEOUT_SECONDS
from tests.golden.service_client import pack_message, unpack_message

STAR_STREAM = {"model": "star", "samples": 101, "grid": 8}


def test_frame_replies(service, inputs, assert_released):
    service.put_stream("replies", STAR_STREAM)
    voltages = inputs["benchmark"][0]
    frames = [{"voltages": voltages, "seq": seq} for seq in (0, 0, 5)]
    frames.append({"voltages": voltages[:3], "seq": 1})
    replies = []
    with service.open_websocket("/v1/streams/replies/frames") as websocket:
        for frame in frames:
            websocket.send(pack_message(frame))
            replies.append(unpack_message(websocket.recv(TIMEOUT_SECONDS)))
        websocket.send(json.dumps({"voltages": voltages.tolist()}))
        text_reply = websocket.recv(TIMEOUT_SECONDS)
    assert isinstance(text_reply, str)
    assert_released([*replies, json.loads(text_reply)])


def test_result_and_error_events(service, inputs, assert_released):
    frames = inputs["eidors"]
    declaration = {**STAR_STREAM, "model": "tank16", "rig": "eidors", "reference": frames[0]}
    service.put_stream("events", declaration)
    service.post_frames("events", [frames[-1], np.zeros_like(frames[-1])])
    result, error = service.read_events("events", 2)
    assert (result["type"], error["type"]) == ("result", "error")
    assert result["setup_id"] == service.get_stream("events")["setup_id"]
    assert_released([result, error], type_only=["setup_id"])


def test_gap_event_as_json(service, inputs, assert_released):
    service.put_stream("gap", {**STAR_STREAM, "first_seq": 5})
    service.post_frames("gap", inputs["benchmark"], first_seq=5)
    with service.open_websocket("/v1/streams/gap/results?after=1&format=json") as websocket:
        assert_released(json.loads(websocket.recv(TIMEOUT_SECONDS)))


def test_images_on_request(service, inputs, assert_released):
    service.put_stream("throttled", STAR_STREAM)
    service.post_frames("throttled", inputs["benchmark"])
    path = "/v1/streams/throttled/results?after=-1&images=on_request"
    with service.open_websocket(path) as websocket:
        without_images = unpack_message(websocket.recv(TIMEOUT_SECONDS))
        websocket.send("images")
        with_images = unpack_message(websocket.recv(TIMEOUT_SECONDS))
    assert not {"median", "voltages"} & without_images.keys()
    assert_released({"events": [without_images, with_images]}, type_only=["events"])


def test_close_code_of_a_deleted_stream(service):
    service.put_stream("deleted", STAR_STREAM)
    with service.open_websocket("/v1/streams/deleted/results") as websocket:
        service.delete("/v1/streams/deleted")
        with pytest.raises(ConnectionClosed) as closed:
            websocket.recv(TIMEOUT_SECONDS)
    assert closed.value.rcvd.code == 4404
