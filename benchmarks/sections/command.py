"""The total time and peak memory of `eitflow image`, on all cores."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.config import BenchmarkConfig
from benchmarks.measurement import Cost, measure_command
from benchmarks.report import format_table
from testing.processes import EITFLOW
from testing.workloads import Workload, get_workload, load_model

FRAME_COUNT = 500


def measure_section(config: BenchmarkConfig) -> str:
    counts, rows = (1, config.scale_count(FRAME_COUNT)), []
    for workload in map(get_workload, config.eit_models):
        # Fills the caches of compiled code and of Gaussian models.
        next(load_model(workload.model_name).results(workload.frames, **workload.options))
        seconds, megabytes = zip(*map(partial(_measure_imaging, workload), counts), strict=True)
        rows.append([f"`{workload.model_name}`", *seconds, *megabytes])
    header = ["Seconds for 1 frame", f"For {counts[1]}", "Peak MB for 1", f"MB for {counts[1]}"]
    return format_table(["Model", *header], rows)


def _measure_imaging(workload: Workload, frame_count: int) -> Cost:
    """Measure the command on `frame_count` frames, from a .npy file to a .npz file."""
    command = [*EITFLOW, "image", "frames.npy", "--model", workload.model_name]
    command += ["--out", "images.npz", "--engine", "cpu"]
    with TemporaryDirectory() as name:
        directory, shape = Path(name), (frame_count, workload.frames.shape[1])
        np.save(directory / "frames.npy", np.resize(workload.frames, shape))
        if workload.options:
            np.save(directory / "reference.npy", workload.options["reference"])
            command += ["--rig", workload.options["rig"], "--reference", "reference.npy"]
        return measure_command(command, directory)
