"""1, 2 and 4 stub workers and gateways on one Redis."""

from benchmarks.config import BenchmarkConfig
from benchmarks.service_scale import STUB_SETTINGS, measure_scale
from testing.workloads import get_workload

SECONDS = 2


def measure_section(config: BenchmarkConfig) -> str:
    frames, seconds = get_workload("star").frames, SECONDS * config.effort
    return measure_scale({"model": "star"}, frames, seconds, STUB_SETTINGS | {"threads": 1})
