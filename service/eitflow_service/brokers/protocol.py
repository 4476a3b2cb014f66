"""The broker interface. Configs, payloads, messages and reports are opaque bytes to a broker.

Each job has a source: its stream, or the one-shot requests of its queue taken together. Sources
are served round-robin, so none can starve another. Jobs may complete in any order and more than
once, but a stream's results are published exactly once, in seq order.

Any call may raise ServiceUnavailableError, in which case it may or may not have taken effect.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from eitflow_service.brokers.channels import ChannelStore

QueueName = Literal["live", "refine", "analysis"]
QUEUE_NAMES: tuple[QueueName, ...] = ("live", "refine", "analysis")

BLOCK_TIMEOUT_SECONDS = 0.25
"""How long `claim_jobs` and `read_results` block when there is nothing to return."""
READ_BATCH_SIZE = 16
MIN_BACKLOG_QUOTA = 16
"""The backlog, in frames, that a stream may have regardless of how many others are busy."""
MAX_REPORTS = 20_000
RESULT_OVERHEAD_BYTES = 256
"""Added to the size of each retained result, for the broker's bookkeeping."""
PRIVATE_ID_SEPARATOR = "~"
"""Only the id of a private stream contains it."""
CHECKSUM_COUNT = 65_536
"""The number of a stream's latest frames whose checksums are kept."""
PRODUCER_LEASE_SECONDS = 3
"""A producer has gone when it has sent no frame or heartbeat for this long."""


class StaleStreamError(Exception):
    """The stream has changed since the caller's snapshot was read."""


class StreamConfig(NamedTuple):
    job_config: bytes
    """Read by workers. A job uses the config that was current when its frame was accepted."""
    metadata: bytes
    """Read by gateways."""
    has_new_producer: bool = False
    """Whether to renew the producer lease and discard the processor state."""


class StreamSnapshot(NamedTuple):
    id: str
    uid: str
    """Distinguishes this stream from earlier streams with the same id."""
    etag: bytes
    """Opaque. Unlike `version`, it does not repeat after the broker has rolled back."""
    version: int
    """Incremented by each reconfiguration."""
    next_seq: int
    """The seq of the next frame to accept."""
    next_result_seq: int
    """The seq of the next result to publish."""
    first_retained_seq: int
    retained_bytes: int
    metadata: bytes
    processor_state: bytes
    """The state stored with the last accepted frame that had one."""
    updated_at: float
    """On the broker's clock, like the next two. No frame was accepted later."""
    last_result_accepted_at: float
    lease_expires_at: float
    """0 if the producer lease has expired or was released."""

    @property
    def backlog(self) -> int:
        """The number of accepted frames that have no result yet."""
        return self.next_seq - self.next_result_seq


class EncodedFrame(NamedTuple):
    seq: int | None
    """None assigns the stream's next seq."""
    payload: bytes
    processor_state: bytes = b""
    """The stream processors' state after this frame."""
    checksum: int = 0
    """32 bits that tell a resent frame from another one with the same seq."""


class AppendResult(NamedTuple):
    status: Literal["accepted", "duplicate", "conflict", "unverified", "ahead", "full"]
    """A used seq gives "conflict" if the checksums differ, and "unverified" if none is stored."""
    seq: int
    """The frame's seq if it is accepted or a duplicate, and otherwise the expected seq."""


class Job(NamedTuple):
    entry_id: bytes
    owner_id: str
    """The stream's uid, or a one-shot request's token."""
    seq: int | None
    """None for a one-shot request."""
    config: bytes
    payload: bytes
    accepted_at: float
    delivery_count: int


class CompletedJob(NamedTuple):
    job: Job
    message: bytes
    report: bytes


class PublishedResult(NamedTuple):
    seq: int
    message: bytes
    accepted_at: float
    finished_at: float
    previous_accepted_at: float = 0
    """`accepted_at` of the result before this one, by which a rollback is detected."""


class RetentionPolicy(NamedTuple):
    max_bytes: int
    """The limit on the size of each stream's retained results."""
    min_age_seconds: float
    """Younger results are exempt from `max_bytes`, so that timely subscribers miss none."""
    max_age_seconds: float
    idle_timeout_seconds: float
    """A stream with no backlog is deleted after this long without a frame or reconfiguration."""
    private_timeout_seconds: float = 30
    """The same for a private stream, even one with a backlog."""


class Broker(Protocol):
    """Methods that take a `stream` raise StaleStreamError if its version is out of date."""

    @property
    def name(self) -> str: ...

    @property
    def channels(self) -> ChannelStore: ...

    async def is_durable(self) -> bool:
        """Return whether accepted frames survive a crash of any process."""

    async def get_free_bytes(self) -> int | None:
        """Return how much more the broker should store (negative: less), or None if unlimited."""

    async def close(self) -> None: ...

    # Called by gateways.

    async def create_stream(
        self, id: str, config: StreamConfig, first_seq: int, max_streams: int
    ) -> StreamSnapshot | None:
        """Return None if `max_streams` streams exist. Raise StaleStreamError if `id` does."""

    async def configure_stream(self, stream: StreamSnapshot, config: StreamConfig) -> None: ...

    async def set_producer_lease(self, stream: StreamSnapshot, seconds: float) -> None:
        """Let the producer lease expire in `seconds`. Each accepted frame renews it too."""

    async def get_stream(self, id: str) -> StreamSnapshot | None: ...

    async def get_job_config(self, stream: StreamSnapshot) -> bytes: ...

    async def list_streams(self) -> list[StreamSnapshot]: ...

    async def touch_stream(self, uid: str) -> None:
        """Restart the timeout after which the stream is deleted."""

    async def delete_stream(self, id: str) -> bool:
        """Delete the stream `id`, and return whether it existed."""

    async def append_frames(
        self,
        stream: StreamSnapshot,
        frames: Sequence[EncodedFrame],
        max_backlog: int,
        config: StreamConfig | None = None,
    ) -> list[AppendResult]:
        """Enqueue `frames`, within the stream's quota: `max_backlog` divided among busy streams.

        `config` takes effect with the first accepted frame. A processor state depends on all
        earlier frames, so frames that have one also require `stream.next_seq` to be current.
        """

    async def read_results(self, uid: str, after_seq: int) -> list[PublishedResult]:
        """Return a batch of retained results after `after_seq`, blocking briefly for the first."""

    async def submit_request(
        self,
        queue_name: QueueName,
        job_config: bytes,
        payload: bytes,
        max_pending: int,
        timeout_seconds: float,
    ) -> bytes | None:
        """Enqueue a one-shot request and return the worker's encoded response.

        Return None if `max_pending` requests are queued. Raise TimeoutError after
        `timeout_seconds`.
        """

    async def apply_retention(self, policy: RetentionPolicy) -> None:
        """Trim each stream's results by size and age, and delete idle streams."""

    async def pop_reports(self, max_count: int) -> list[bytes]:
        """Remove and return up to `max_count` reports of completed jobs."""

    async def list_worker_engines(self, queue_name: QueueName) -> list[str]:
        """Return the engine name of each running worker that consumes `queue_name`."""

    # Called by workers.

    async def claim_jobs(self, queue_name: QueueName, max_count: int) -> list[Job]:
        """Return up to `max_count` new jobs, or one whose lease expired.

        Repeated calls on an empty queue block briefly for a job.
        """

    async def commit_jobs(
        self, queue_name: QueueName, completed_jobs: Sequence[CompletedJob]
    ) -> None: ...

    async def send_heartbeat(
        self, queue_name: QueueName, engine_name: str, entry_ids: Sequence[bytes]
    ) -> None:
        """Register this worker as running, and renew its leases on the jobs `entry_ids`."""

    async def unregister_worker(self, queue_name: QueueName, engine_name: str) -> None: ...
