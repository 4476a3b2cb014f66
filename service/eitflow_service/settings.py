"""The options of `eitflow serve` and `eitflow worker`. Each is also an EITFLOW_* variable."""

from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from eitflow.inference.engines import EngineName
from eitflow.runtime.threads import get_core_count
from eitflow.runtime.validation import StrictModel

MEGABYTE = 2**20


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _CommonSettings(StrictModel):
    redis: str | None = Field(None, pattern=r"^(rediss?|unix)://", repr=False)
    """The URL of the Redis that gateways and workers share, as redis://HOST:PORT."""
    models: Path | None = None
    """A directory of your own bundles, served in addition to the shipped ones."""
    engine: EngineName = "auto"
    """The inference engine; auto selects the fastest available one."""
    threads: int = Field(get_core_count(), ge=1, le=1024)
    """The number of frames that a worker processes concurrently."""
    refiners: int = Field(1, ge=0, le=64)
    """The number of concurrent refinements per worker, each in a low-priority process."""
    cache_mb: float = Field(512, ge=1)
    """The memory in which a worker caches what it prepares for each rig and reference."""
    frame_timeout_seconds: float = Field(60, gt=0)
    """The time after which a frame fails with an error. It does not apply to refinements."""
    drain_seconds: float = Field(30, ge=0)
    """How long to wait for accepted jobs to finish after SIGTERM."""
    log_level: Literal["info", "warning", "error"] = "info"
    """The minimum severity of logged events."""

    @property
    def cache_bytes(self) -> int:
        return int(self.cache_mb * MEGABYTE)


class WorkerSettings(_CommonSettings):
    ready_file: Path | None = None
    """A file that is touched while the worker can accept frames, for health checks."""


class ServeSettings(_CommonSettings):
    host: str = "127.0.0.1"
    """The address to listen on. Any but a loopback address needs an API key."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on; 0 selects a free port."""
    api_key: str | None = Field(None, min_length=8, pattern=r"^[!-~]+$", repr=False)
    """The key that clients must send. Prefer the variable, as other users can see flags."""
    allowed_hosts: str = ""
    """Additional host names of the service, such as a proxy's, separated by commas."""
    record: Path | None = None
    """A directory in which to keep every accepted frame, with its rig and references."""
    max_backlog: int = Field(1024, ge=1)
    """The maximum number of frames awaiting a result, divided among the busy streams."""
    max_streams: int = Field(256, ge=1)
    """The maximum number of streams."""
    max_subscribers: int = Field(256, ge=1)
    """The maximum number of result websockets per gateway."""
    max_body_mb: float = Field(4, gt=0)
    """The maximum size of a request body or websocket message."""
    keep_results_mb: float = Field(128, gt=0)
    """The total size of retained results. Above it, the largest streams lose their oldest."""
    keep_results_seconds: float = Field(3600, gt=0)
    """How long a result is retained for subscribers that resume."""
    idle_stream_seconds: float = Field(86_400, gt=0)
    """A stream with no frame or reconfiguration for this long is deleted."""
    private_stream_seconds: float = Field(30, gt=0)
    """A recording dropped on the viewer is deleted this long after its page last responded."""

    @property
    def max_body_bytes(self) -> int:
        return int(self.max_body_mb * MEGABYTE)

    @model_validator(mode="after")
    def _require_key_beyond_loopback(self) -> Self:
        if self.api_key is None and not is_loopback(self.host):
            raise ValueError(
                f"host {self.host} is not a loopback address, so it requires an API key; "
                "set EITFLOW_API_KEY or --api-key"
            )
        return self


ServiceSettings = WorkerSettings | ServeSettings
