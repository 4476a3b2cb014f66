import subprocess
import sys
from itertools import islice
from textwrap import dedent

import httpx
import numpy as np
import pytest

from eitflow import Client, InputError, Result, ServiceError, UnavailableError
from eitflow.client import FrameError, Gap
from eitflow.client import stream as stream_module
from eitflow.eit.phantoms import ellipse_readings
from eitflow.pipeline.recording import Frame, Recording
from testing.processes import GatewayProcess, RedisProcess, WorkerProcess, wait_until
from tests.client.conftest import API_KEY

SMALL_SETUP = {"samples": 16, "grid": 8}


@pytest.fixture
def recording(frames, star):
    """300 frames, and the expected area of each."""
    areas = [star.posterior(voltages, **SMALL_SETUP).area for voltages in frames]
    order = np.random.default_rng(0).integers(len(frames), size=300)
    return frames[order], [areas[index] for index in order]


def assert_complete(events, areas):
    assert [(event.seq, event.area) for event in events] == list(enumerate(areas))


def test_burst_beyond_the_backlog_is_delivered_completely(client, recording):
    voltages, areas = recording
    with client.stream("burst", "star", **SMALL_SETUP) as stream:
        assert_complete(list(stream.map(voltages[:80])), areas[:80])


def test_invalid_frames_are_reported_in_sequence(client, frames):
    valid = frames[0]
    sent = [valid, valid[:-1], valid, valid * np.inf, ["text"], valid * np.nan, valid]
    with client.stream("faults", "star", **SMALL_SETUP) as stream:
        events = list(stream.map(sent))
    assert [event.seq for event in events] == list(range(7))
    assert [isinstance(event, Result) for event in events] == [frame is valid for frame in sent]
    assert isinstance(events[1], FrameError)
    assert "194" in events[1].detail


def test_send_copies_the_frame_and_keeps_its_time(client, recording):
    voltages, areas = recording
    buffer = np.empty(195)
    with client.stream("buffer", "star", **SMALL_SETUP) as stream:
        for index in range(10):
            buffer[:] = voltages[index]
            assert stream.send(buffer, time=index / 4) == index
    events = list(stream)
    assert_complete(events, areas[:10])
    assert [event.time for event in events] == [index / 4 for index in range(10)]


def test_reopened_stream_continues_its_sequence(client, frames):
    for seq in range(2):
        with client.stream("reopened", "star", **SMALL_SETUP) as stream:
            assert [event.seq for event in stream.map(frames[:1])] == [seq]
    assert [event.seq for event in islice(client.watch("reopened", after=-1), 2)] == [0, 1]


def test_script_that_exits_without_closing_loses_no_frames(client):
    program = f"""
        from eitflow import Client
        stream = Client("{client.url}").stream("unclosed", "star", samples=16)
        stream.send([-0.003] * 195)
        stream.flush()
        for _ in range(20):
            stream.send([-0.003] * 195)
    """
    subprocess.run([sys.executable, "-c", dedent(program)], check=True)
    assert {s["id"]: s["next_seq"] for s in client.streams()}["unclosed"] == 21


def test_invalid_setup_is_rejected_on_opening(client):
    with pytest.raises(InputError, match="grid"):
        client.stream("bad", "star", grid=1000)


def test_callback_error_propagates_to_the_sender(client, frames):
    stream = client.stream("callback", "star", on_event=lambda event: 1 / 0, **SMALL_SETUP)
    stream.send(frames[0])
    with pytest.raises(ZeroDivisionError):
        stream.close()


def test_unread_results_are_bounded_and_retained(client, frames, monkeypatch):
    monkeypatch.setattr(stream_module, "BUFFER_CAPACITY", 3)
    with client.stream("unread", "star", **SMALL_SETUP) as stream:
        for voltages in frames[:3]:
            stream.send(voltages)
        stream.flush()
        stream.timeout = 0
        with pytest.raises(ServiceError, match="3 results are unread"):
            stream.send(frames[3])
        assert len(list(stream)) == 3


def test_no_frame_is_lost_when_the_service_restarts_without_state(recording):
    voltages, areas = recording
    with GatewayProcess() as gateway, Client(gateway.url) as client:
        with client.stream("run", "star", **SMALL_SETUP) as stream:
            watched = client.watch("run")
            for frame in voltages[:200]:
                stream.send(frame)
            assert next(watched).seq == 0
            gateway.kill()
            for frame in voltages[200:]:
                stream.send(frame)

            stream.timeout = 0.1
            with pytest.raises(UnavailableError, match="frames are kept"):
                stream.flush()
            assert stream.unanswered[-1].seq == 299

            stream.timeout = 60
            gateway.start()
        events = list(stream)
        assert_complete(events, areas)
        assert any(event.time == events[-1].time for event in watched)


def test_no_frame_is_imaged_twice_when_a_gateway_on_redis_restarts(tmp_path, recording):
    voltages, areas = recording
    with (
        RedisProcess(tmp_path) as redis,
        GatewayProcess(redis=redis.url) as gateway,
        WorkerProcess(redis=redis.url),
        Client(gateway.url) as client,
        client.stream("run", "star", **SMALL_SETUP) as stream,
    ):
        events = []
        for event in stream.map(voltages):
            events.append(event)
            if event.seq == 50:
                gateway.kill()
                gateway.start()
        assert_complete(events, areas)
        assert_complete(list(islice(client.watch("run", after=-1), 300)), areas)
        assert client.streams()[0]["next_seq"] == 300


@pytest.mark.parametrize("reference_source", ["initial frames", "take_reference", "another client"])
def test_recreated_stream_keeps_its_reference(client, reference_source):
    empty, disk = ellipse_readings(np.array([[[5, 5, 0.1, 0.1]], [[0.4, 0, 0.3, 0.3]]]), contrast=9)
    options = (
        {"reference_frames": 2} if reference_source == "initial frames" else {"reference": disk}
    )
    with client.stream("tank", "tank16", rig="benchmark", samples=50, **options) as stream:
        if reference_source == "take_reference":
            client.take_reference("tank", frames=2)
        if reference_source == "another client":
            url, body = f"{client.url}/v1/streams/tank/reference", {"reference": empty.tolist()}
            httpx.post(url, json=body, headers={"X-API-Key": API_KEY}).raise_for_status()
        *_, before = stream.map([0.999 * empty, 1.001 * empty, disk])
        client.delete_stream("tank")
        (after,) = stream.map([disk])
    client.delete_stream("tank")
    assert before.area.median > 0.02
    np.testing.assert_allclose(after.mean, before.mean, atol=1e-6)


def test_recording_keeps_its_timestamps_and_faults(client, frames):
    valid, invalid = Frame(frames[0]), Frame.from_fault("line 2 is truncated")
    recording = Recording(lambda: iter([valid, invalid, valid]), length=3, rate=10)
    with client.stream("recorded", "star", samples=16) as stream:
        events = list(stream.map(recording))
        assert [event.time for event in events] == [0, 0.1, 0.2]
        assert events[1].detail == invalid.fault
        assert [event.time for event in stream.map(iter(frames[:2]), rate=4)] == [0, 0.25]


def test_subscriber_receives_a_gap_and_continues(frames):
    with GatewayProcess(keep_results_mb=0.5) as gateway, Client(gateway.url) as client:
        with client.stream("short", "star", samples=16) as stream:
            for voltages in [*frames, *frames]:
                stream.send(voltages)
                stream.flush()
        wait_until(lambda: client.streams()[0]["first_kept_seq"] > 0)
        gap, result = islice(client.watch("short", after=-1), 2)
    assert gap == Gap(0, result.seq - 1)
