"""The factors by which time and memory grow at ten times the samples, pixels, frames or streams."""

import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import uvloop

from benchmarks.config import BenchmarkConfig
from benchmarks.measurement import Cost, Item, measure_working_megabytes
from benchmarks.report import format_table
from benchmarks.service_load import measure_total_rate
from eitflow.runtime.threads import limit_blas_threads
from testing.workloads import (
    MODEL_KINDS,
    Workload,
    create_problem_function,
    get_workload,
    load_model,
)

SIZES = {
    "Samples": (1000, 10_000),
    "Grid": (64, 202),
    "Frames": (100, 1000),  # A chest costs less until its first breath ends.
    "Streams": (20, 200),
}
FRAMES_PER_STREAM = 2
MAX_LINEAR_FACTOR = 13
"""Ten, with a margin for the scatter of timings and for data that outgrows a processor's cache."""
MIN_MEGABYTES = 1
"""Resident memory is not resolved more finely."""

Factors = dict[str, Cost]
"""By key of SIZES, the ratios of the larger size's cost to the smaller's."""


def measure_section(config: BenchmarkConfig) -> str:
    factors = {name: _measure_eit_model(get_workload(name), config) for name in config.eit_models}
    for name in {MODEL_KINDS[name]: name for name in reversed(config.eit_models)}.values():
        factors[name]["Streams"] = _divide_costs(_measure_streams(get_workload(name), config))
    for name in config.problem_models:
        functions = (create_problem_function(name, count) for count in SIZES["Samples"])
        costs = [_measure_call(call, [load_model(name).example], config) for call in functions]
        factors[name] = {"Samples": _divide_costs(costs)}
    header = [f"{size}, {small:,} to {large:,}" for size, (small, large) in SIZES.items()]
    rows = [
        [
            f"`{name}`",
            *("{:.1f} / {:.1f}".format(*row[size]) if size in row else "" for size in SIZES),
        ]
        for name, row in factors.items()
    ]
    return f"{format_table(['Model', *header], rows)}\n\n{describe_excess(factors)}"


def describe_excess(factors: dict[str, Factors]) -> str:
    """Return a sentence that names each model and size with a factor above MAX_LINEAR_FACTOR."""
    excess = [
        f"`{name}` ({size.lower()})"
        for name, row in factors.items()
        for size, cost in row.items()
        if max(cost) > MAX_LINEAR_FACTOR
    ]
    if excess:
        return f"Growth is faster than linear, above {MAX_LINEAR_FACTOR}, for {', '.join(excess)}."
    return f"No factor exceeds {MAX_LINEAR_FACTOR}, the limit for linear growth with scatter."


def _divide_costs(costs: list[Cost]) -> Cost:
    small, large = (Cost(cost.seconds, max(cost.megabytes, MIN_MEGABYTES)) for cost in costs)
    return Cost(large.seconds / small.seconds, large.megabytes / small.megabytes)


def _measure_eit_model(workload: Workload, config: BenchmarkConfig) -> Factors:
    costs = {
        size: [
            _measure_call(
                workload.create_posterior_function(**{size.lower(): value}), workload.frames, config
            )
            for value in SIZES[size]
        ]
        for size in ("Samples", "Grid")
    }
    base_count = config.scale_count(SIZES["Frames"][0])
    # The first run is a warm-up.
    _, *costs["Frames"] = (_measure_recording(workload, k * base_count) for k in (1, 1, 10))
    return {size: _divide_costs(pair) for size, pair in costs.items()}


def _measure_call(
    function: Callable[[Item], object], inputs: Sequence[Item], config: BenchmarkConfig
) -> Cost:
    with limit_blas_threads():
        return Cost(
            config.measure_median_ms(function, inputs) / 1e3,
            measure_working_megabytes(function, inputs[0]),
        )


def _measure_recording(workload: Workload, frame_count: int) -> Cost:
    """Image `frame_count` frames in order, with the model's stream processors."""
    frames = np.resize(workload.frames, (frame_count, workload.frames.shape[1]))
    results = load_model(workload.model_name).results(frames, **workload.options)
    with limit_blas_threads():
        start = time.thread_time()
        megabytes = measure_working_megabytes(deque(maxlen=0).extend, results)
        return Cost(time.thread_time() - start, megabytes)


def _measure_streams(workload: Workload, config: BenchmarkConfig) -> list[Cost]:
    """Measure the time until all streams have their results, and the memory above idle."""
    costs, body = [], {"model": workload.model_name, **workload.options}
    limits = {"window": FRAMES_PER_STREAM, "max_frames": FRAMES_PER_STREAM}
    base_count = config.scale_count(SIZES["Streams"][0])
    with config.run_idle_service("memory", refiners=0) as service:
        service.warm_up(body, workload.frames)
        idle_megabytes = sum(service.measure_megabytes().values())
        for count in (base_count, 10 * base_count):
            for index in range(count):  # Streams with equal setups would share one session.
                service.put_stream(index, **body, seed=index + 1)
            rate = uvloop.run(measure_total_rate(service, range(count), workload.frames, **limits))
            megabytes = sum(service.measure_megabytes().values()) - idle_megabytes
            costs.append(Cost(count * FRAMES_PER_STREAM / rate, megabytes))
    return costs
