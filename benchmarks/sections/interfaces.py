"""Milliseconds from one request to its decoded result, through each interface."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.config import BenchmarkConfig
from benchmarks.report import Cell, format_table
from benchmarks.service_load import BROKERS, CODECS
from eitflow.runtime.threads import limit_blas_threads
from testing.workloads import get_workload, load_model

STAR_SIZES = [{"samples": 100}, {"samples": 10_000}, {"grid": 32}, {"grid": 256}]


@dataclass
class RequestCase:
    label: str
    model: str
    path: str
    bodies: list[dict[str, Any]]


def measure_section(config: BenchmarkConfig) -> str:
    cases = [_build_eit_case(name, {}) for name in config.eit_models]
    cases += [_build_eit_case("star", sizes) for sizes in STAR_SIZES if "star" in config.models]
    cases += [_build_problem_case(name) for name in config.problem_models]
    columns: dict[str, list[Cell]] = {"Model": [case.label for case in cases]}
    with limit_blas_threads():
        columns["Python"] = [_measure_in_process(case, config) for case in cases]
    for broker, label in BROKERS.items():
        with config.run_idle_service(broker) as service:
            for format in CODECS:
                columns[f"{format.replace('json', 'JSON')}, {label}"] = [
                    config.measure_median_ms(
                        partial(service.post_request, case.path, format), case.bodies
                    )
                    for case in cases
                ]
    return format_table(list(columns), zip(*columns.values(), strict=True))


def _build_eit_case(name: str, sizes: dict[str, int]) -> RequestCase:
    workload = get_workload(name)
    label = ", ".join([f"`{name}`", *(f"{key} {value:,}" for key, value in sizes.items())])
    bodies = [{"voltages": frame, **workload.options, **sizes} for frame in workload.frames]
    return RequestCase(label, name, f"/v1/eit/{name}/posterior", bodies)


def _build_problem_case(name: str) -> RequestCase:
    return RequestCase(
        f"`{name}`", name, f"/v1/problems/{name}/posterior", [load_model(name).example]
    )


def _measure_in_process(case: RequestCase, config: BenchmarkConfig) -> float:
    return config.measure_median_ms(
        lambda body: load_model(case.model).posterior(**body), case.bodies
    )
