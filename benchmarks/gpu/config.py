"""The sizes of the GPU benchmark."""

from dataclasses import dataclass

from eitflow.runtime.threads import get_core_count

WORKER_THREAD_COUNT = 16
"""A GPU worker batches at most as many frames as it has threads."""


@dataclass(frozen=True)
class GpuBenchmarkConfig:
    sample_count: int = 1000
    grid: int = 64
    proposal_count: int = 10_000
    shard_size: int = 4096
    """Simulations per call, as in training."""
    shard_count: int = 256
    training_batch_size: int = 8192
    training_step_count: int = 5000
    stream_count: int = 32
    worker_count: int = max(1, get_core_count() // 3)
    seconds: float = 5
    """The duration of each timing."""

    @property
    def image_options(self) -> dict[str, int]:
        return {"samples": self.sample_count, "grid": self.grid}


REHEARSAL_CONFIG = GpuBenchmarkConfig(
    sample_count=64,
    grid=16,
    proposal_count=100,
    shard_size=4,
    shard_count=4,
    training_batch_size=64,
    training_step_count=4,
    stream_count=2,
    worker_count=1,
    seconds=0.2,
)
