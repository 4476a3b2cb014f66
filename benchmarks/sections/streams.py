"""Stream throughput and latency over websockets, with one producer and subscriber per stream."""

import itertools
import time
from collections.abc import Iterator

import uvloop

from benchmarks.config import BenchmarkConfig
from benchmarks.report import format_table
from benchmarks.service_load import (
    BROKERS,
    ServiceUnderLoad,
    measure_latency_ms,
    measure_total_rate,
)
from eitflow import Client, Result
from testing.workloads import Workload, get_workload

RATE = 50
LATENCY_FRAME_COUNT = 100
PEAK_SECONDS = 1
STREAM_COUNTS = (1, 64)
FRAMES_IN_FLIGHT = 64
"""The total over all streams."""


def measure_section(config: BenchmarkConfig) -> str:
    rows, services = [], []
    for broker, label in BROKERS.items():
        with config.run_idle_service(broker) as service:
            megabytes = [sum(service.measure_megabytes().values())]
            for workload in map(get_workload, config.eit_models):
                service.warm_up({"model": workload.model_name, **workload.options}, workload.frames)
                figures = [
                    *_measure_peak_rates(service, workload, config),
                    _measure_client_rate(service, workload, config),
                    *_measure_latencies(service, workload, config),
                ]
                rows.append([f"`{workload.model_name}`", label, *figures])
                megabytes.append(sum(service.measure_megabytes().values()))
            services.append([label, service.ready_seconds, megabytes[0], max(megabytes)])
    peaks = [
        f"Frames/s on {STREAM_COUNTS[0]} stream",
        *(f"On {count}" for count in STREAM_COUNTS[1:]),
    ]
    header = [
        "Model",
        "Broker",
        *peaks,
        "On 1 in JSON",
        "With `Client`",
        f"p50 ms at {RATE}/s",
        "p99",
    ]
    memory = ["Broker", "Seconds until ready", "MB when idle", "MB after these loads"]
    return f"{format_table(header, rows)}\n\n{format_table(memory, services)}"


def _measure_peak_rates(
    service: ServiceUnderLoad, workload: Workload, config: BenchmarkConfig
) -> Iterator[float]:
    for count, format in [*((count, "msgpack") for count in STREAM_COUNTS), (1, "json")]:
        limits = {"window": FRAMES_IN_FLIGHT // count, "seconds": PEAK_SECONDS * config.effort}
        with service.open_streams(
            count, model=workload.model_name, **workload.options
        ) as stream_ids:
            yield uvloop.run(
                measure_total_rate(service, stream_ids, workload.frames, format=format, **limits)
            )


def _measure_client_rate(
    service: ServiceUnderLoad, workload: Workload, config: BenchmarkConfig
) -> float:
    name = workload.model_name
    with Client(service.gateway.url) as client:
        with client.stream(name, name, **workload.options) as stream:
            start = time.perf_counter()
            deadline = start + PEAK_SECONDS * config.effort
            frames = itertools.takewhile(
                lambda _: time.perf_counter() < deadline, itertools.cycle(workload.frames)
            )
            result_count = sum(isinstance(event, Result) for event in stream.map(frames))
            seconds = time.perf_counter() - start
        client.delete_stream(name)
    return result_count / seconds


def _measure_latencies(
    service: ServiceUnderLoad, workload: Workload, config: BenchmarkConfig
) -> list[float]:
    # The p99 of `star` has a target, so it gets more frames.
    seconds = (
        config.scale_count(LATENCY_FRAME_COUNT * (5 if workload.model_name == "star" else 1)) / RATE
    )
    with service.open_streams(1, model=workload.model_name, **workload.options) as stream_ids:
        return list(
            uvloop.run(measure_latency_ms(service, *stream_ids, workload.frames, RATE, seconds))
        )
