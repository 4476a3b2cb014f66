"""The state that all routes share, with one-shot requests and graceful shutdown."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from fastapi.requests import HTTPConnection

from eitflow import EitflowError, InputError
from eitflow.eit.spec import validate_setup
from eitflow.pipeline.catalog import Catalog
from eitflow_service import logs
from eitflow_service.brokers.protocol import Broker, QueueName
from eitflow_service.errors import (
    INVALID_INPUT_CODE,
    ErrorDetails,
    OverloadedError,
    ServiceUnavailableError,
)
from eitflow_service.gateway.ingestion import FrameIngestor, SubmitResult
from eitflow_service.gateway.maintenance import MaintenanceLoop
from eitflow_service.gateway.manifests import get_eit_manifest
from eitflow_service.gateway.producers import ANONYMOUS, Producer, ProducerLeases
from eitflow_service.gateway.recorder import StreamRecorder
from eitflow_service.gateway.recordings.uploads import UploadManager
from eitflow_service.gateway.schemas import FrameRequest
from eitflow_service.gateway.stream_cache import StreamCache
from eitflow_service.gateway.streams import StreamManager
from eitflow_service.gateway.subscriptions import SubscriptionManager
from eitflow_service.jobs import JobConfig, JobPayload
from eitflow_service.lifecycle import POLL_INTERVAL_SECONDS, wait_until
from eitflow_service.metrics import Metrics
from eitflow_service.responses import JobResult, decode_response
from eitflow_service.settings import ServeSettings

MAX_PENDING_REQUESTS: dict[QueueName, int] = {"live": 256, "refine": 8, "analysis": 8}
REQUEST_TIMEOUT_SECONDS: dict[QueueName, float] = {"live": 60, "refine": 300, "analysis": 900}
REFERENCE_VALIDATION_TIMEOUT_SECONDS = 5
FLUSH_TIMEOUT_SECONDS = 2
"""How long a draining gateway waits for slow subscribers."""


class Gateway:
    def __init__(self, settings: ServeSettings, catalog: Catalog, broker: Broker) -> None:
        self.settings = settings
        self.catalog = catalog
        self.broker = broker
        self.metrics = Metrics(bundle.manifest.name for bundle in catalog)
        stream_cache = StreamCache(catalog, broker, settings.max_streams)
        self.streams = StreamManager(catalog, broker, stream_cache, settings.max_streams)
        self.leases = ProducerLeases(broker, stream_cache)
        self.subscriptions = SubscriptionManager(broker, self.metrics, settings.max_subscribers)
        self.maintenance = MaintenanceLoop(settings, broker, self.metrics)
        self.uploads = UploadManager()
        self.recorder = (
            StreamRecorder(settings.record, settings.max_streams) if settings.record else None
        )
        self._ingestor = FrameIngestor(
            broker, stream_cache, self.metrics, settings.max_backlog, self.recorder
        )
        self._is_draining = False
        self._in_flight_count = 0

    async def require_workers(self, queue_name: QueueName) -> int:
        """Return the number of workers on `queue_name`. Raise ServiceUnavailableError if none."""
        self._reject_if_draining()
        if not (engine_names := await self.broker.list_worker_engines(queue_name)):
            condition = " with --refiners above 0" if queue_name == "refine" else ""
            raise ServiceUnavailableError(
                f"no worker is running{condition}; start one with `eitflow worker`"
            )
        return len(engine_names)

    async def submit_request(
        self, queue_name: QueueName, job_config: bytes, payload: bytes
    ) -> bytes:
        """Enqueue a one-shot request, and return the worker's encoded response."""
        max_pending, timeout = MAX_PENDING_REQUESTS[queue_name], REQUEST_TIMEOUT_SECONDS[queue_name]
        with self._track_request():
            await self.require_workers(queue_name)
            try:
                message = await self.broker.submit_request(
                    queue_name, job_config, payload, max_pending, timeout
                )
            except TimeoutError:
                detail = f"no worker responded within {timeout} s; retry, or add workers"
                raise ServiceUnavailableError(detail) from None
        if message is None:
            raise OverloadedError(
                f"queue {queue_name!r} is full (max_pending={max_pending}); "
                "retry after 1 s or add workers"
            )
        return message

    async def validate_reference(self, job_config: JobConfig) -> bool:
        """Raise InputError if the reference would fail every frame, as a misordered one does.

        This needs the model, so a worker images the reference against itself. Return False if no
        worker did, because a stream may be created before any worker runs.
        """
        if (setup := job_config.parse_eit_setup()).reference is None:
            return True
        validate_setup(get_eit_manifest(self.catalog, job_config.model), setup)
        with suppress(ServiceUnavailableError, TimeoutError):
            await self.require_workers("live")
            message = await self.broker.submit_request(
                "live",
                job_config.pack(),
                JobPayload(job_config.model, setup.reference).pack(),
                MAX_PENDING_REQUESTS["live"],
                REFERENCE_VALIDATION_TIMEOUT_SECONDS,
            )
            response = decode_response(message) if message else None
            if isinstance(response, ErrorDetails) and response.code == INVALID_INPUT_CODE:
                raise InputError(response.detail)
            return isinstance(response, JobResult)
        return False

    async def submit_frames(
        self,
        id: str,
        frames: Sequence[FrameRequest],
        received_at: float,
        producer: Producer = ANONYMOUS,
    ) -> list[SubmitResult]:
        """Append `frames` to the stream `id`. `received_at` is a `time.perf_counter` value."""
        try:
            with self._track_request():
                return await self._ingestor.submit_frames(id, frames, received_at, producer)
        except ServiceUnavailableError as error:
            return [error] * len(frames)

    def record_rejection(self, error: EitflowError) -> ErrorDetails:
        """Count `error` in the metrics, and return its details for the client."""
        details = ErrorDetails.from_exception(error)
        self.metrics.rejections.labels(details.code).inc()
        return details

    async def drain(self) -> None:
        """Reject new work, and wait until subscribers have the results of all accepted frames."""
        self._is_draining = True
        logs.info("draining")
        try:
            async with asyncio.timeout(self.settings.drain_seconds):
                await wait_until(lambda: self._in_flight_count == 0)
                streams = await self.broker.list_streams()
                end_seqs = {stream.uid: stream.next_seq for stream in streams}
                while await self._is_processing(end_seqs):
                    await asyncio.sleep(POLL_INTERVAL_SECONDS)
                async with asyncio.timeout(FLUSH_TIMEOUT_SECONDS):
                    await wait_until(lambda: self._is_delivered(end_seqs))
        except (TimeoutError, ServiceUnavailableError):
            logs.warning("stopping before every result was delivered")

    async def _is_processing(self, end_seqs: dict[str, int]) -> bool:
        streams = await self.broker.list_streams()
        has_backlog = any(s.next_result_seq < end_seqs.get(s.uid, 0) for s in streams)
        return has_backlog and bool(await self.broker.list_worker_engines("live"))

    def _is_delivered(self, end_seqs: dict[str, int]) -> bool:
        return all(
            subscriber.cursor.seq + 1 >= end_seqs.get(subscriber.stream.uid, 0)
            for subscriber in self.subscriptions.subscribers
        )

    @contextmanager
    def _track_request(self) -> Iterator[None]:
        self._reject_if_draining()
        self._in_flight_count += 1
        try:
            yield
        finally:
            self._in_flight_count -= 1

    def _reject_if_draining(self) -> None:
        if self._is_draining:
            raise ServiceUnavailableError("this gateway is shutting down; retry after it restarts")


def get_gateway(connection: HTTPConnection) -> Gateway:
    """Return the gateway that serves a request or websocket."""
    gateway: Gateway = connection.app.state.gateway
    return gateway
