"""The streams through which the viewer plays dropped recordings."""

import pytest
from websockets import InvalidStatus

from testing.processes import wait_until
from testing.service_client import ServiceTestClient
from testing.stub_worker import make_frame

SECRET = "0123456789abcdef"


@pytest.fixture(params=["memory", "redis"])
def start_pair(request, start_service, redis_server, redis_client):
    """Return a function that starts a service, and returns a stream's owner and another caller."""

    def start_pair(**settings):
        redis_url = redis_server.url if request.param == "redis" else None
        owner = start_service(redis=redis_url, **settings)
        owner.headers["X-Stream-Secret"] = SECRET
        assert owner.put_stream("s").json()["id"] == "s"
        assert owner.post_frame("s", make_frame(7)).status_code == 202
        other = ServiceTestClient(owner.url)
        request.addfinalizer(other.close)
        return owner, other

    return start_pair


@pytest.mark.parametrize("other_secret", [None, SECRET[::-1]])
def test_only_the_owner_can_list_or_read_it(start_pair, other_secret, tmp_path):
    owner, other = start_pair(record=tmp_path)
    headers = {"X-Stream-Secret": other_secret} if other_secret else {}
    assert other.get("/v1/streams", headers=headers).json()["streams"] == []
    for method in ("GET", "DELETE"):
        assert other.request(method, "/v1/streams/s", headers=headers).status_code == 404
    with (
        pytest.raises(InvalidStatus, match="404"),
        other.open_websocket("s/results?after=-1", additional_headers=headers),
    ):
        pass
    subprotocols = ["eitflow", f"secret.{SECRET}"]
    with owner.open_websocket("s/results?after=-1", subprotocols=subprotocols) as socket:
        assert socket.subprotocol == "eitflow"
    assert owner.get_stream("s")["next_seq"] == 1
    assert list(tmp_path.iterdir()) == []


def test_it_expires_once_its_owner_stops_polling(start_pair):
    owner, other = start_pair(private_stream_seconds=2)
    other.put_stream("shared")
    other.put(
        "/v1/streams/abandoned", json={"model": "star"}, headers={"X-Stream-Secret": "x" * 16}
    )

    def has_abandoned_stream_expired():
        ids = [stream["id"] for stream in owner.get("/v1/streams").json()["streams"]]
        assert ids == ["s", "shared"]
        return other.get_metric("eitflow_streams") == 2

    wait_until(has_abandoned_stream_expired)
    wait_until(lambda: other.get_metric("eitflow_streams") == 1)
    assert other.get_stream("shared")["id"] == "shared"


def test_short_secret_is_rejected(start_service):
    response = start_service().get("/v1/streams/s", headers={"X-Stream-Secret": "short"})
    assert response.status_code == 422
    assert "at least 16 characters" in response.json()["detail"]
