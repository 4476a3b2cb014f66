"""Milliseconds for one result, in process and on one core, varying one size at a time."""

from collections.abc import Iterator

from benchmarks.config import BenchmarkConfig
from benchmarks.measurement import measure_working_megabytes
from benchmarks.report import Cell, format_table
from eitflow.runtime.threads import limit_blas_threads
from testing.workloads import create_problem_function, get_workload, load_model

SAMPLE_COUNTS = (100, 1000, 10_000)
GRIDS = (32, 128, 256)


def measure_section(config: BenchmarkConfig) -> str:
    sizes = [
        *(f"{count:,} samples" for count in SAMPLE_COUNTS),
        *(f"Grid {grid}" for grid in GRIDS),
    ]
    with limit_blas_threads():
        rows = [[f"`{name}`", *_measure_eit_model(name, config)] for name in config.eit_models]
        rows += [
            [f"`{name}`", *_measure_problem_model(name, config)] for name in config.problem_models
        ]
    return format_table(["Model", *sizes, "Working MB"], rows)


def _measure_eit_model(name: str, config: BenchmarkConfig) -> Iterator[Cell]:
    workload = get_workload(name)
    yield from (
        config.measure_median_ms(workload.create_posterior_function(samples=count), workload.frames)
        for count in SAMPLE_COUNTS
    )
    yield from (
        config.measure_median_ms(workload.create_posterior_function(grid=grid), workload.frames)
        for grid in GRIDS
    )
    yield measure_working_megabytes(workload.create_posterior_function(), workload.frames[0])


def _measure_problem_model(name: str, config: BenchmarkConfig) -> Iterator[Cell]:
    example = load_model(name).example
    yield from (
        config.measure_median_ms(create_problem_function(name, count), [example])
        for count in SAMPLE_COUNTS
    )
    yield from (None for _ in GRIDS)
    yield measure_working_megabytes(create_problem_function(name, 1000), example)
