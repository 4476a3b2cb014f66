"""Kill workers, gateways and Redis at random under load, and report the pause after each kill.

python -m benchmarks.service_kills
"""

import tempfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import typer
import uvloop

import eitflow
from eitflow.pipeline.frame_tasks import image_frames
from eitflow.pipeline.session import InferenceSession
from eitflow.runtime.threads import get_core_count, limit_blas_threads
from testing.fault_injection import StreamTraffic, run_with_kills, start_cluster
from testing.processes import EITFLOW
from testing.workloads import get_workload, load_model

MODEL = "tank16"
REFERENCE_FRAME_COUNT = 20


def create_frame(seq):
    """Return the empty tank for a reference frame, and then moving rods, with noise from `seq`."""
    workload = get_workload(MODEL)
    readings = workload.frames[seq % len(workload.frames)]
    if seq < REFERENCE_FRAME_COUNT:
        readings = workload.options["reference"]
    return readings * np.random.default_rng(seq).normal(1, 1e-3, len(readings))


def hash_result(message):
    """Return the reference's id, and a digest of the result's images."""
    assert "median" in message, message
    images = np.array([message[name] for name in ("median", "std", "inclusion_probability")])
    return message["reference_id"], sha256(images.tobytes()).digest()


def check_recording(directory, stream):
    """Assert that the recording has the frames that were sent, and images to the same results."""
    recording = eitflow.read(directory)
    assert recording.length == stream.accepted_count
    for seq, frame in enumerate(recording):
        assert np.array_equal(frame.voltages, create_frame(seq)), f"frame {seq} differs"
    session = load_model(MODEL).create_session_for_recording(recording)
    with limit_blas_threads():
        sample = InferenceSession.sample_posterior
        outcomes = image_frames(recording, session, sample, get_core_count())
        for outcome, (_, seq, expected) in zip(outcomes, stream.received, strict=True):
            assert hash_result(outcome.result.to_message()) == expected, f"result {seq} differs"


def print_pauses(stream, events):
    ends = [start for _, start in events[1:]] + [stream.arrival_times[-1]]
    pauses = {kind: [] for kind, _ in events}
    for (kind, start), end in zip(events, ends, strict=True):
        pauses[kind].append(stream.get_longest_pause(start, end))
    for kind, seconds in pauses.items():
        print(
            f"{kind}: {len(seconds)} kills, median pause {np.median(seconds):.2f} s, "
            f"longest {max(seconds):.2f} s; each: {np.round(seconds, 2).tolist()}"
        )


def main(kills: int = 100, frames: int = 20_000, rate: float = 50, seed: int = 0):
    """Run one recorded stream on two gateways and two workers. Killed processes restart at once."""
    rig = get_workload(MODEL).options["rig"]
    setup = {"model": MODEL, "rig": rig, "reference_frames": REFERENCE_FRAME_COUNT}
    with tempfile.TemporaryDirectory() as directory:
        record = Path(directory, "record")
        with start_cluster(directory, EITFLOW, record, engine="cpu") as cluster:
            stream = StreamTraffic("s", cluster.gateways, rate, setup, create_frame, hash_result)
            run = run_with_kills(cluster, [stream], kills, seed, frames // kills // 2, frames)
            events = uvloop.run(run)
        print_pauses(stream, events)
        expected = [("result", seq) for seq in range(stream.accepted_count)]
        assert [message[:2] for message in stream.received] == expected
        print(f"{stream.accepted_count} frames accepted; none lost, repeated or reordered")
        check_recording(record, stream)
        print("the recording has every frame, and images to the same results, bit for bit")


if __name__ == "__main__":
    typer.run(main)
