"""Which models a run covers, and how long it measures each figure."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measurement import Item, measure_median_ms
from benchmarks.service_load import ServiceUnderLoad, run_service
from testing.workloads import MODEL_KINDS

MODELS = tuple(
    sorted(MODEL_KINDS, key=lambda name: (name != "star", MODEL_KINDS[name] != "absolute", name))
)
SECONDS_PER_FIGURE = 0.2
IDLE_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class BenchmarkConfig:
    output_directory: Path
    models: tuple[str, ...] = MODELS
    effort: float = 1
    """Scales every duration and every count of frames or streams."""

    @property
    def eit_models(self) -> list[str]:
        return [name for name in self.models if MODEL_KINDS[name] != "simulator"]

    @property
    def problem_models(self) -> list[str]:
        return [name for name in self.models if MODEL_KINDS[name] == "simulator"]

    def scale_count(self, count: int) -> int:
        return max(2, round(count * self.effort))

    @contextmanager
    def run_idle_service(self, broker: str, refiners: int = 1) -> Iterator[ServiceUnderLoad]:
        with run_service(broker, engine="cpu", refiners=refiners) as service:
            service.wait_until_idle(IDLE_TIMEOUT_SECONDS * self.effort)
            yield service

    def measure_median_ms(
        self, function: Callable[[Item], object], inputs: Iterable[Item]
    ) -> float:
        return measure_median_ms(function, inputs, SECONDS_PER_FIGURE * self.effort)
