"""Streams that an earlier release stored keep their references, and accept resent frames."""

import msgpack
import pytest

from eitflow_service.gateway.schemas import StreamRequest
from eitflow_service.gateway.stream_requests import compute_request_digest
from testing.processes import WorkerProcess
from testing.stub_worker import PROGRAM, make_frame
from tests.golden.redis_dump import restore_database
from tests.golden.release import REDIS_DUMP_PATH


class LaterStreamRequest(StreamRequest):
    samples: int = 2000
    smoothing: float = 0.5


def test_new_fields_and_defaults_do_not_change_the_digest_of_a_body():
    body = {"model": "tank16", "rig": "kit4", "reference_frames": 20}
    digest = compute_request_digest(StreamRequest(**body))
    assert compute_request_digest(LaterStreamRequest(**body)) == digest
    assert compute_request_digest(LaterStreamRequest(**body, smoothing=1)) != digest


@pytest.fixture
def api(start_service, redis_server, redis_client):
    """A gateway on the data of release 0.2, which has no checksums of frames."""
    restore_database(redis_client, msgpack.unpackb(REDIS_DUMP_PATH.read_bytes()))
    return start_service(
        redis=redis_server.url, keep_results_seconds=1e10, idle_stream_seconds=1e10
    )


def test_resent_frame_is_compared_with_its_stored_result(api):
    [result] = api.read_results("retained", 1, after=4)
    resent = api.post_frame("retained", result["voltages"], seq=5)
    other = api.post_frame("retained", make_frame(), seq=5)
    assert (resent.status_code, resent.json()["duplicate"]) == (202, True)
    assert (other.status_code, other.json()["expected"]) == (409, 7)


def test_queued_frames_keep_their_references_when_a_new_run_starts(api, redis_server):
    old_setup_id = api.get_stream("declared")["setup_id"]
    frame = make_frame(reading_count=208)
    assert api.post_frame("declared", frame, seq=1).json()["duplicate"]
    response = api.put_stream("declared", "tank16", rig="eidors", reference_frames=1, producer="p")
    assert (response.json()["next_seq"], response.json()["reference_frames_left"]) == (2, 1)
    with WorkerProcess(PROGRAM, redis=redis_server.url):
        first, second = api.read_results("declared", 2)
    assert first["setup_id"] != second["setup_id"] == old_setup_id
