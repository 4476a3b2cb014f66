import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress
from itertools import islice

import httpx
import numpy as np
import pytest

import eitflow
from eitflow_cli.pacing import MAX_CATCH_UP_SECONDS, ScheduledFrame, throttle_frames
from testing.processes import EITFLOW, ManagedProcess, wait_until


class CommandProcess(ManagedProcess):
    def __init__(self, *arguments):
        super().__init__([*EITFLOW, *arguments], api_key=os.environ.get("EITFLOW_API_KEY"))

    def is_up(self):
        return "Viewer: " in self.read_log()


def run_command(*arguments):
    return subprocess.run([*EITFLOW, *map(str, arguments)], capture_output=True, text=True)


def save_csv(path, frames, times):
    header = ",".join(["time", *(f"v{index}" for index in range(frames.shape[1]))])
    np.savetxt(path, np.column_stack([times, frames]), delimiter=",", header=header, comments="")


def read_events(client, name, event_count):
    return list(islice(client.watch(name, after=-1), event_count))


def test_demo_exits_after_the_frame_count_and_reports_the_rate():
    demo = run_command("demo", "--port", 0, "--phantom", "orbit", "--frames", 80, "--rate", 0)
    assert demo.returncode == 0, demo.stderr
    assert re.fullmatch(r"80 frames imaged at [\d.]+ frames/s", demo.stdout.splitlines()[-1])


def test_demo_avoids_a_busy_port_and_stops_cleanly():
    with socket.socket() as default_port_socket:
        with suppress(OSError):  # the port is already in use, which has the same effect
            default_port_socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            default_port_socket.bind(("127.0.0.1", 8000))
            default_port_socket.listen()
        with CommandProcess("demo", "--phantom", "two-disks") as demo:
            url = httpx.URL(re.search(r"Viewer: (\S+)", demo.read_log())[1])
            assert url.port != 8000
            wait_until(lambda: httpx.get(url.join("/v1/streams/demo")).json()["next_seq"] > 5)
            demo.process.send_signal(signal.SIGINT)
            assert demo.process.wait(60) == 0
            assert "frames imaged at" in demo.read_log().splitlines()[-1]


def test_replay_preserves_the_recorded_timestamps(client, frames, tmp_path):
    times = [100, 100.1, 100.2, 101.2]
    save_csv(tmp_path / "my run.csv", frames[:4], times)
    with CommandProcess("replay", tmp_path / "my run.csv", "--url", client.url) as replay:
        events = read_events(client, "my-run", 4)
        assert replay.process.wait(60) == 0
    assert [event.time for event in events] == times
    assert events[3].area == client.posterior("star", frames[3]).area


def test_replay_reports_an_invalid_frame_and_continues(client, frames, tmp_path):
    damaged = frames[:3].copy()
    damaged[1, 7] = np.nan
    np.save(tmp_path / "damaged.npy", damaged)
    replay = run_command("replay", tmp_path / "damaged.npy", "--url", client.url)
    assert replay.returncode == 1
    assert "frame 1 was not imaged" in replay.stderr
    assert re.search(r"2 frames imaged.*1 not imaged", replay.stdout)


def test_replay_follows_a_directory(client, frames, tmp_path):
    np.save(tmp_path / "0.npy", frames[0])
    arguments = (tmp_path, "--follow", "--url", client.url, "--stream", "directory")
    with CommandProcess("replay", *arguments) as replay:
        np.save(tmp_path / "1.npy", frames[1])
        assert (
            read_events(client, "directory", 2)[1].area == client.posterior("star", frames[1]).area
        )
        assert replay.terminate() == 0


def test_replay_accepts_a_phantom_by_name(client):
    replay = run_command("replay", "two-disks", "--url", client.url)
    assert replay.returncode == 0, replay.stderr
    assert read_events(client, "two-disks", 1)[0].area.median == pytest.approx(0.178, abs=0.02)


def test_replay_images_a_measured_tank_as_the_library_does(client, get_dataset_path, tank16):
    target, empty = (
        get_dataset_path("kit4/datamat_5_1.mat"),
        get_dataset_path("kit4/datamat_1_0.mat"),
    )
    replay = run_command("replay", target, "--reference", empty, "--url", client.url)
    assert replay.returncode == 0, replay.stderr
    local = tank16.posterior(
        eitflow.read(target).mean(), rig="kit4", reference=eitflow.read(empty).mean()
    )
    np.testing.assert_allclose(read_events(client, "datamat_5_1", 1)[0].mean, local.mean, atol=0.01)


def test_pacing_preserves_delays_and_limits_catch_up_after_a_stall(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.append(now.pop() + seconds))
    send_times = []
    stalls_and_delays = [(0, 9), (0.5, 1), (10, 3), (0, 1), (0, 1)]
    frames = (ScheduledFrame(stall, None, delay) for stall, delay in stalls_and_delays)
    for stall, *_ in throttle_frames(frames):
        send_times.append(now[0])
        now[0] += stall
    assert send_times == [0, 1, 4, 14, 15 - MAX_CATCH_UP_SECONDS]
