"""python -m benchmarks.service_scale [--model NAME] [--engine NAME] [--seconds S]

The throughput of 1, 2 and 4 workers and gateways on one Redis, and the CPU time per frame of each
role. The CPU time shows which role would limit a deployment that has a core for every process.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from typing import Annotated, Any

import httpx
import typer
import uvloop

from benchmarks.measurement import read_cpu_seconds
from benchmarks.report import Cell, format_table
from benchmarks.service_load import WebsocketEndpoint, send_frames
from eitflow.runtime.arrays import Array
from eitflow.schemas import wire
from testing import stub_worker
from testing.processes import GatewayProcess, ManagedProcess, RedisProcess, WorkerProcess

PROCESS_COUNTS = ((1, 1), (2, 1), (4, 1), (4, 2), (4, 4))
"""The workers and gateways of each row. Each row adds processes to the previous one."""
STREAM_COUNT = 4
WINDOW_SIZE = 64
"""Frames in flight on each stream."""
STUB_SETTINGS = {"program": stub_worker.PROGRAM, "stub_image_count": 4}
HEADER = ("Workers", "Gateways", "Frames/s", "Worker ms", "Gateway ms", "Redis ms", "Client ms")


def measure_scale(
    body: dict[str, Any],
    frames: Array,
    seconds: float,
    worker_settings: dict[str, Any],
    process_counts: Sequence[tuple[int, int]] = PROCESS_COUNTS,
) -> str:
    """Send `frames` for `seconds` per row to streams created from `body`; return the table."""
    rows = []
    with ProcessPoolExecutor(STREAM_COUNT, get_context("spawn")) as clients:
        for workers, gateways, redis in _iter_deployments(process_counts, worker_settings):
            for index in range(STREAM_COUNT):
                url = f"{gateways[0].url}/v1/streams/{index}"
                httpx.put(url, content=wire.to_json(body)).raise_for_status()
            _run_clients(clients, gateways, frames, seconds / 4)  # warm-up
            figures = _measure_load(clients, workers, gateways, redis, frames, seconds)
            rows.append([str(len(workers)), str(len(gateways)), *figures])
    return format_table(HEADER, rows)


def _iter_deployments(
    process_counts: Sequence[tuple[int, int]], worker_settings: dict[str, Any]
) -> Iterator[tuple[list[WorkerProcess], list[GatewayProcess], RedisProcess]]:
    workers: list[WorkerProcess] = []
    gateways: list[GatewayProcess] = []
    with ExitStack() as stack:
        redis = stack.enter_context(
            RedisProcess(stack.enter_context(tempfile.TemporaryDirectory()))
        )
        for worker_count, gateway_count in process_counts:
            while len(workers) < worker_count:
                worker = WorkerProcess(redis=redis.url, **worker_settings)
                workers.append(stack.enter_context(worker))
            while len(gateways) < gateway_count:
                gateways.append(stack.enter_context(GatewayProcess(redis=redis.url)))
            yield workers, gateways, redis


def _measure_load(
    clients: Executor,
    workers: Sequence[WorkerProcess],
    gateways: Sequence[GatewayProcess],
    redis: RedisProcess,
    frames: Array,
    seconds: float,
) -> list[Cell]:
    """Return the frames per second, and the CPU milliseconds per frame of each role."""
    roles = workers, gateways, [redis]
    cpu_before, start = list(map(_sum_cpu_seconds, roles)), time.perf_counter()
    frame_count, client_seconds = _run_clients(clients, gateways, frames, seconds)
    rate = frame_count / (time.perf_counter() - start)
    cpu_seconds = [_sum_cpu_seconds(role) - cpu_before[index] for index, role in enumerate(roles)]
    return [rate, *(1e3 * total / frame_count for total in (*cpu_seconds, client_seconds))]


def _sum_cpu_seconds(processes: Sequence[ManagedProcess]) -> float:
    return sum(read_cpu_seconds(child.process.pid) for child in processes)


def _run_clients(
    clients: Executor, gateways: Sequence[GatewayProcess], frames: Array, seconds: float
) -> tuple[int, float]:
    """Load every stream from its own process; return the frame count and their CPU seconds."""
    futures = [
        clients.submit(_run_client, gateways[index % len(gateways)].ws_url, index, frames, seconds)
        for index in range(STREAM_COUNT)
    ]
    frame_counts, cpu_seconds = zip(*(future.result() for future in futures), strict=True)
    return sum(frame_counts), sum(cpu_seconds)


def _run_client(url: str, stream_index: int, frames: Array, seconds: float) -> tuple[int, float]:
    start, endpoint = time.process_time(), WebsocketEndpoint(url)
    frame_count = uvloop.run(
        send_frames(endpoint, stream_index, frames, window=WINDOW_SIZE, seconds=seconds)
    )
    return frame_count, time.process_time() - start


def main(
    model: Annotated[str | None, typer.Option(help="Run this model instead of a stub.")] = None,
    engine: Annotated[str, typer.Option(help="The engine of --model.")] = "cpu",
    threads: Annotated[int, typer.Option(help="The threads of each worker.")] = 1,
    seconds: Annotated[float, typer.Option(help="The duration of each row.")] = 3,
) -> None:
    """Print the table. The default worker is a stub that returns four images, as `star` does."""
    # Imported here, because every client process imports this module.
    from testing.workloads import get_workload

    workload = get_workload(model or "star")
    settings = {"threads": threads} | ({"engine": engine} if model else STUB_SETTINGS)
    body = {"model": workload.model_name, **workload.options}
    print(measure_scale(body, workload.frames, seconds, settings))


if __name__ == "__main__":
    typer.run(main)
