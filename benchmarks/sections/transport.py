"""The throughput and latency of the service alone, with a stub worker."""

import uvloop

from benchmarks.config import BenchmarkConfig
from benchmarks.report import format_table
from benchmarks.service_load import BROKERS, measure_latency_ms, measure_peak_rate, run_service
from testing.stub_worker import PROGRAM
from testing.workloads import get_workload

RATE = 500
FRAME_COUNT = 1000
IMAGE_COUNT = 4
"""As in a result of `star`."""


def measure_section(config: BenchmarkConfig) -> str:
    frames, seconds, rows = (
        get_workload("star").frames,
        config.scale_count(FRAME_COUNT) / RATE,
        [],
    )
    for broker, label in BROKERS.items():
        with run_service(broker, program=PROGRAM, stub_image_count=IMAGE_COUNT) as service:
            service.put_stream("stream", model="star")
            latencies = uvloop.run(measure_latency_ms(service, "stream", frames, RATE, seconds))
            peak = uvloop.run(measure_peak_rate(service, "stream", frames, seconds))
            rows.append([label, peak, *latencies])
    return format_table(["Broker", "Peak frames/s", f"p50 ms at {RATE}/s", "p99"], rows)
