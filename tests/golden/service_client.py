"""A client for the HTTP and websocket API that uses no eitflow code."""

import json

import httpx
import msgpack
import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from tests.golden.polling import TIMEOUT_SECONDS, wait_until

MSGPACK = "application/msgpack"


def pack_message(message):
    return msgpack.packb(message, default=_pack_array)


def unpack_message(data):
    return msgpack.unpackb(data, object_hook=_unpack_array)


def _pack_array(array):
    return {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}


def _unpack_array(item):
    if item.keys() != {"dtype", "shape", "data"}:
        return item
    return np.frombuffer(item["data"], item["dtype"]).reshape(item["shape"])


def decode_response(response):
    """Return the status, the media type and the decoded body of an HTTP response."""
    media_type = response.headers.get("content-type", "").partition(";")[0]
    decode_body = unpack_message if media_type == MSGPACK else json.loads
    body = decode_body(response.content) if response.content else None
    return {"status": response.status_code, "media_type": media_type, "body": body}


class ServiceClient(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False)
        self.url = url

    def send_request(self, method, path, body=None):
        """Send `body` as msgpack, and return the response as `decode_response` does."""
        content = None if body is None else pack_message(body)
        headers = {"Content-Type": MSGPACK, "Accept": MSGPACK}
        return decode_response(self.request(method, path, content=content, headers=headers))

    def put_stream(self, stream_id, body):
        response = self.send_request("PUT", f"/v1/streams/{stream_id}", body)
        assert response["status"] in (200, 201), response
        return response

    def get_stream(self, stream_id):
        return self.send_request("GET", f"/v1/streams/{stream_id}")["body"]

    def post_frames(self, stream_id, frames, first_seq=0):
        """Post the rows of `frames`, numbered from `first_seq`, at 4 frames per second."""
        for seq, voltages in enumerate(frames, first_seq):
            body = {"voltages": voltages, "seq": seq, "time": seq / 4}
            response = self.send_request("POST", f"/v1/streams/{stream_id}/frames", body)
            assert response["status"] == 202, response

    def open_websocket(self, path, **options):
        return connect(self.url.replace("http", "ws", 1) + path, proxy=None, **options)

    def read_events(self, stream_id, count, after=-1):
        """Return the first `count` events of a stream after the seq `after`."""
        with self.open_websocket(f"/v1/streams/{stream_id}/results?after={after}") as websocket:
            return [unpack_message(websocket.recv(TIMEOUT_SECONDS)) for _ in range(count)]

    def get_metric_families(self):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return {family.name: family for family in families if family.name.startswith("eitflow_")}

    def sum_metric(self, name, **labels):
        """Sum the samples called `name` that have all of `labels`."""
        return sum(
            sample.value
            for family in self.get_metric_families().values()
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_until_ready(self):
        wait_until(lambda: self.get("/readyz").is_success)

    def post_refinement(self, path, body):
        """Post to a refine route, retrying while the refinement process starts (status 503)."""

        def try_request():
            response = self.send_request("POST", path, body)
            return response["status"] != 503 and response

        return wait_until(try_request)
