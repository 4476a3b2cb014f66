"""Measured KIT4 and chest frames, streamed through Redis and a worker to a websocket."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.gpu.config import WORKER_THREAD_COUNT, GpuBenchmarkConfig
from benchmarks.service_load import measure_total_rate, run_service
from eitflow import Client, Result
from eitflow.pipeline.reference import select_default_reference
from testing.datasets import Kit4Dataset
from testing.gpu_checks import compute_result_error
from testing.subjects import SUBJECTS
from testing.workloads import Workload, load_model

_CHEST = SUBJECTS["neonate"]


class MeasuredStreamReport(NamedTuple):
    dataset_name: str
    frame_count: int
    breath_count: int
    max_error: float
    """The largest `compute_result_error` of any frame, against the CPU engine."""
    frames_per_second: float


def load_measured_workloads(data_directory: Path) -> dict[str, Workload]:
    """Return a workload for each of the two data sets that `data_directory` contains."""
    workloads = {}
    if (data_directory / "kit4").is_dir():
        kit4 = Kit4Dataset(data_directory / "kit4")
        frames = np.array([kit4.get_frame(case) for case in kit4.targets])
        options = {"rig": "kit4", "reference": kit4.get_frame("1_0")}
        workloads["KIT4"] = Workload("tank16", options, frames)
    if (data_directory / _CHEST.file).is_file():
        chest = _CHEST.open_recording(data_directory.joinpath)
        frames = np.array([frame.voltages for frame in chest.recording])
        spec = load_model("lungs16").manifest.recipe.problem
        reference = select_default_reference(spec, chest.recording, chest.rig)
        workloads["Chest"] = Workload("lungs16", {"rig": chest.rig, "reference": reference}, frames)
    return workloads


def stream_workloads(
    workloads: dict[str, Workload], engine_name: str, config: GpuBenchmarkConfig
) -> Iterator[MeasuredStreamReport]:
    """Stream each workload through one worker: once to verify it, then in a loop to time it."""
    with run_service("redis", engine=engine_name, threads=WORKER_THREAD_COUNT) as service:
        for name, workload in workloads.items():
            frames, options = workload.frames, workload.options | config.image_options
            with Client(service.gateway.url) as client:
                events = list(client.stream(name, workload.model_name, **options).map(frames))
            expected = list(load_model(workload.model_name).results(frames, **options))
            errors = [_compute_event_error(*pair) for pair in zip(events, expected, strict=True)]
            breath_count = sum(result.breath is not None for result in expected)
            rate = asyncio.run(
                measure_total_rate(service, [name], frames, window=64, seconds=config.seconds)
            )
            yield MeasuredStreamReport(name, len(frames), breath_count, np.max(errors), rate)


def _compute_event_error(event: object, expected: Result) -> float:
    if not isinstance(event, Result) or event.seq != expected.seq:
        return np.inf
    return compute_result_error(event.model_copy(update={"time": expected.time}), expected)
