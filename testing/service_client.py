"""A test client that uses plain HTTP and websockets, independently of `eitflow.Client`."""

import httpx
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from eitflow.schemas import wire


class ServiceTestClient(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=120, verify=False)
        self.url = url

    def send_json(self, method, path, body):
        """Send `body`, which may contain NumPy arrays, as JSON."""
        return self.request(method, path, content=wire.to_json(body))

    def put_stream(self, id, model="star", **options):
        return self.send_json("PUT", f"/v1/streams/{id}", {"model": model, **options})

    def post_frame(self, id, voltages, **fields):
        return self.send_json("POST", f"/v1/streams/{id}/frames", {"voltages": voltages, **fields})

    def post_posterior(self, model, voltages, route="posterior", **options):
        return self.send_json("POST", f"/v1/eit/{model}/{route}", {"voltages": voltages, **options})

    def get_stream(self, id):
        return self.get(f"/v1/streams/{id}").json()

    def open_websocket(self, path, **options):
        url = f"{self.url.replace('http', 'ws')}/v1/streams/{path}"
        return connect(url, max_size=None, close_timeout=0.1, **options)

    def read_results(self, id, count, after=-1):
        with self.open_websocket(f"{id}/results?after={after}") as socket:
            return [receive_message(socket) for _ in range(count)]

    def get_metric(self, name, **labels):
        """Return the sum of the series of metric `name` that have the given `labels`."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


def receive_message(socket):
    data = socket.recv(60)
    return wire.from_json(data) if isinstance(data, str) else wire.from_msgpack(data)
