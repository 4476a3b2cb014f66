"""`python -m benchmarks.gaussian.speed DATA [SECONDS]`: first images, frames and streams."""

import asyncio
import pickle
import sys
import tempfile
import time
from pathlib import Path

import eitflow
from benchmarks.gaussian.pyeit_peer import create_solver
from benchmarks.measurement import measure_command, measure_median_ms
from benchmarks.service_load import BROKERS, measure_total_rate, run_service
from eitflow.rigs import rig_object
from eitflow.schemas.requests import Setup
from testing import measured_bodies as measured
from testing.simulated_tanks import build_adjacent_rig, simulate_cases

WINDOW_SIZE = 16
_FIRST_IMAGE_SCRIPT = """
import pickle, sys, eitflow
name, frame, options = pickle.load(open(sys.argv[1], "rb"))
eitflow.load(name, models=sys.argv[2]).posterior(frame, **options)
"""


def load_workloads(directory):
    """Return each model's frames and options, by its name."""
    rig = build_adjacent_rig(16)
    cases = simulate_cases(rig, 5, seed=0)
    rpi_rig, saline, phantom = measured.read_rpi(directory / "rpi")
    act5_rig, water = measured.read_act5(directory / "act5", "saline")
    _, sphere = measured.read_act5(directory / "act5", "1targ")
    return {
        "disk": ([case.voltages for case in cases], {"rig": rig, "reference": cases[0].reference}),
        "rpi": ([phantom], {"rig": rpi_rig, "reference": saline}),
        "act5": (sphere, {"rig": act5_rig, "reference": water.mean(axis=0), "grid": 32}),
    }


def report_first_image(name, frames, options):
    """Time a new process to its first image, with an empty model cache and then a filled one."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "request.pickle")
        path.write_bytes(pickle.dumps((name, frames[0], options)))
        command = ["env", f"XDG_CACHE_HOME={directory}", sys.executable, "-c", _FIRST_IMAGE_SCRIPT]
        for state in ("new", "cached"):
            cost = measure_command([*command, path, measured.RECIPE_DIRECTORY], Path(directory))
            print(f"  first image, {state}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def report_frame(name, frames, options, seconds):
    """Time a frame in this process, and return the model's mesh."""
    session = eitflow.load(name, models=measured.RECIPE_DIRECTORY).create_session(Setup(**options))
    print(f"  frame: {measure_median_ms(session.sample_posterior, frames, seconds):.2f} ms")
    return session.adapter.body.mesh


def report_pyeit(mesh, seconds):
    """Time JAC on `mesh`. It has only pair drives, so it uses the adjacent protocol."""
    start = time.perf_counter()
    solver = create_solver("JAC", mesh)
    solver.setup(p=0.5, lamb=0.01, perm=1.0)
    setup_seconds = time.perf_counter() - start
    frame_ms = measure_median_ms(
        lambda frame: solver.solve(frame, solver.v0), [1.01 * solver.v0], seconds
    )
    print(
        f"  pyEIT on {len(mesh.nodes)} nodes: setup {setup_seconds:.1f} s, frame {frame_ms:.2f} ms"
    )


def report_stream(broker, name, frames, options, seconds):
    body = options | {"model": name, "rig": rig_object(options["rig"])}
    with (
        run_service(broker, models=measured.RECIPE_DIRECTORY) as service,
        service.open_streams(1, **body) as stream_ids,
    ):
        service.warm_up(body, frames)
        service.wait_until_idle(20)
        limits = {"window": WINDOW_SIZE, "seconds": seconds}
        rate = asyncio.run(measure_total_rate(service, stream_ids, frames, **limits))
        print(f"  stream, {BROKERS[broker]}: {rate:.0f} frames/s, MB {service.measure_megabytes()}")


if __name__ == "__main__":
    duration = float(sys.argv[2]) if len(sys.argv) > 2 else 5
    for model_name, workload in load_workloads(Path(sys.argv[1])).items():
        print(model_name)
        model_mesh = report_frame(model_name, *workload, duration / 2)
        report_first_image(model_name, *workload)
        for broker_name in BROKERS:
            report_stream(broker_name, model_name, *workload, duration)
        report_pyeit(model_mesh, duration / 2)
