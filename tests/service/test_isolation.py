"""No client can block a live stream, and each process imports only what it needs."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from eitflow.schemas import wire
from testing.processes import GatewayProcess, WorkerProcess, wait_until
from testing.service_client import ServiceTestClient, receive_message
from testing.stub_worker import PROGRAM, make_frame

NUMERICAL_PACKAGES = {"numba", "scipy", "skfem", "onnxruntime", "matplotlib", "torch"}


def get_imported_packages(process):
    lines = (line for line in process.read_log().splitlines() if line.startswith("import time:"))
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_redis_gateway_imports_no_numerics_and_worker_imports_no_torch(
    redis_server, redis_client, star, frames
):
    traced_program = (
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "import eitflow_cli.main as m; m.main()",
    )
    with (
        GatewayProcess(traced_program, redis=redis_server.url) as gateway,
        WorkerProcess(traced_program, redis=redis_server.url) as worker,
        ServiceTestClient(gateway.url) as api,
    ):
        gateway.wait_until_ready()
        api.put_stream("s")
        api.post_frame("s", frames[0])
        area = star.posterior(frames[0]).area.model_dump()
        assert api.post_posterior("star", frames[0]).json()["area"] == area
        assert api.read_results("s", 1)[0]["area"] == area
        assert api.get("/openapi.json").is_success
        assert get_imported_packages(gateway) & {"fastapi", *NUMERICAL_PACKAGES} == {"fastapi"}
        assert get_imported_packages(worker) & {"onnxruntime", "torch"} == {"onnxruntime"}


def test_a_busy_stream_does_not_starve_another():
    with (
        GatewayProcess(PROGRAM, threads=1, stub_delay_seconds=0.05) as gateway,
        ServiceTestClient(gateway.url) as api,
    ):
        for id in ("busy", "quiet"):
            api.put_stream(id)
        with api.open_websocket("busy/frames", max_queue=None) as busy:
            for _ in range(1000):
                busy.send(wire.to_msgpack({"voltages": make_frame()}))
            wait_until(lambda: api.get_stream("busy")["next_seq"] == 1000)
        api.post_frame("quiet", make_frame())
        assert api.read_results("quiet", 1)[0]["type"] == "result"
        assert api.get_stream("busy")["backlog"] > 500


def test_stalled_subscriber_blocks_no_other_and_receives_a_gap():
    frame_count = 100
    with (
        GatewayProcess(PROGRAM, stub_image_count=30, keep_results_mb=2) as gateway,
        ServiceTestClient(gateway.url) as api,
    ):
        api.put_stream("s")
        small_buffer_socket = socket.create_connection(("127.0.0.1", gateway.port))
        small_buffer_socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**18)
        with (
            api.open_websocket("s/results", sock=small_buffer_socket, max_queue=1) as slow,
            api.open_websocket("s/results") as fast,
        ):
            for seq in range(frame_count):
                api.post_frame("s", make_frame())
                assert receive_message(fast)["seq"] == seq
            wait_until(lambda: api.get_stream("s")["first_kept_seq"] > frame_count - 10)
            covered_seqs, gap_count = [], 0
            while len(covered_seqs) < frame_count:
                message = receive_message(slow)
                gap_count += message["type"] == "gap"
                first, last = (message.get(end, message.get("seq")) for end in ("first", "last"))
                covered_seqs += range(first, last + 1)
    assert covered_seqs == list(range(frame_count))
    assert gap_count


def find_refiner_pid(gateway):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
    rows = (line.split() for line in table.splitlines() if "spawn_main" in line)
    [pid] = [int(row[0]) for row in rows if int(row[1]) == gateway.process.pid]
    return pid


def has_exited(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def test_streams_are_unaffected_by_a_hung_or_killed_refinement(frames):
    with (
        ThreadPoolExecutor() as pool,
        GatewayProcess(PROGRAM, refiners=1) as gateway,
        ServiceTestClient(gateway.url) as api,
    ):
        refiner_pid = find_refiner_pid(gateway)
        assert os.getpriority(os.PRIO_PROCESS, refiner_pid) > os.getpriority(os.PRIO_PROCESS, 0)
        os.kill(refiner_pid, signal.SIGSTOP)  # Simulates a refinement that never ends.
        try:
            refinement = pool.submit(api.post_posterior, "star", frames[0], "refine")
            api.put_stream("live")
            for _ in range(20):
                api.post_frame("live", make_frame())
            assert [message["type"] for message in api.read_results("live", 20)] == 20 * ["result"]
            assert not refinement.done()
        finally:
            os.kill(refiner_pid, signal.SIGKILL)
        assert "process died" in refinement.result().json()["detail"]
        assert api.post_posterior(
            "star", frames[0], "refine", method="imh", proposals=100
        ).is_success
        restarted_pid = find_refiner_pid(gateway)
    wait_until(lambda: has_exited(restarted_pid))
