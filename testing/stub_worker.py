"""`eitflow serve` and `eitflow worker` with a stub in place of the models.

The stub's result echoes the frame's first reading, and the second reading selects a failure mode.
EITFLOW_STUB_DELAY_SECONDS sets the duration of each job, and EITFLOW_STUB_IMAGE_COUNT adds that
many 64 × 64 images to each result.
"""

import os
import sys
import time
from functools import partial

import numpy as np

from eitflow import InputError
from eitflow_cli.settings import with_settings_options
from eitflow_service import lifecycle, logs
from eitflow_service.responses import JobResult
from eitflow_service.settings import ServeSettings, WorkerSettings
from eitflow_service.worker.worker import run_worker

PROGRAM = (sys.executable, "-m", "testing.stub_worker")
CRASH, REJECT, RAISE, DELAY = 1, 2, 3, 4

DELAY_SECONDS = float(os.environ.get("EITFLOW_STUB_DELAY_SECONDS", 0))
IMAGES = np.random.default_rng(0).random(
    (int(os.environ.get("EITFLOW_STUB_IMAGE_COUNT", 0)), 64, 64), dtype=np.float32
)


def make_frame(echo=0, behavior=0, reading_count=195):
    """Return a frame for which the stub returns `echo`, or acts as `behavior` specifies."""
    return np.concatenate([[echo, behavior], np.ones(reading_count - 2)])


def execute_stub_job(job, payload):
    echo, behavior = payload.observation[:2]
    if behavior == CRASH:
        os._exit(1)
    if behavior == REJECT:
        raise InputError("this frame is unusable")
    if behavior == RAISE:
        raise ZeroDivisionError
    if seconds := 0.3 if behavior == DELAY else DELAY_SECONDS:
        time.sleep(seconds)
    warnings = payload.attachments.get("warnings", [])
    return JobResult({"echo": float(echo), "images": IMAGES, "timing_ms": {}, "warnings": warnings})


def load_stub_executor(settings):
    return execute_stub_job, "stub"


if __name__ == "__main__":
    import typer

    app = typer.Typer()

    @app.command()
    @with_settings_options(ServeSettings)
    def serve(settings):
        from eitflow_service import server

        logs.configure("info")
        lifecycle.run_until_signal(partial(server.serve, settings, load=load_stub_executor))

    @app.command()
    @with_settings_options(WorkerSettings)
    def worker(settings):
        logs.configure("info")
        lifecycle.run_until_signal(partial(run_worker, settings, load=load_stub_executor))

    app()
