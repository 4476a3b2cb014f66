"""One producer at a time for each stream.

A stream's metadata names its producer, and every write is conditional on the stream's version, so
a replaced producer cannot add a frame. The lease only decides whether a newcomer may replace it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from eitflow import EitflowError
from eitflow_service.brokers.protocol import (
    PRODUCER_LEASE_SECONDS,
    Broker,
    StreamConfig,
    StreamSnapshot,
)
from eitflow_service.errors import ProducerConflictError, RevisionConflictError
from eitflow_service.gateway.stream_cache import LoadedStream, StreamCache
from eitflow_service.jobs import StreamMetadata
from eitflow_service.lifecycle import POLL_INTERVAL_SECONDS

MIN_ACTIVE_SECONDS = 0.6
"""A smaller extension of the lease may come from the buffered frames of a killed producer."""


class Producer(NamedTuple):
    token: str | None = None
    revision: int | None = None
    """If given, the producer's frames are rejected once the stream has another revision."""

    def matches(self, metadata: StreamMetadata) -> bool:
        return self.token == metadata.producer and self.revision in (None, metadata.revision)


ANONYMOUS = Producer()


class ProducerLeases:
    def __init__(self, broker: Broker, cache: StreamCache) -> None:
        self._broker = broker
        self._cache = cache

    async def get_stream_for(self, id: str, producer: Producer) -> LoadedStream:
        """Return the stream `id`, which may be stale, if `producer` may send frames to it.

        An anonymous producer may continue a stream whose producer has gone.
        """
        if producer.matches((stream := await self._cache.get_stream(id)).metadata):
            return stream
        stream = await self._cache.load_stream(id)
        if producer.token is None and stream.metadata.producer is not None:
            await self._take_over_anonymously(stream)
        return await self._load_own_stream(id, producer)

    async def require_vacancy(self, stream: StreamSnapshot) -> None:
        """Wait until the lease on `stream` ends. Raise ProducerConflictError if it is renewed."""
        if await self.wait_for_renewal(stream, MIN_ACTIVE_SECONDS):
            raise _build_conflict_error(stream.id)

    async def wait_for_renewal(self, stream: StreamSnapshot, min_seconds: float = 0) -> bool:
        """Return whether the lease is extended by more than `min_seconds` before it ends."""
        current = stream
        while 0 < current.lease_expires_at <= stream.lease_expires_at + min_seconds:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            if (latest := await self._broker.get_stream(stream.id)) is None:
                return False
            current = latest
        return current.lease_expires_at > 0

    async def renew_lease(self, id: str, producer: Producer) -> None:
        await self._set_lease(id, producer, PRODUCER_LEASE_SECONDS)

    async def release_lease(self, id: str, producer: Producer) -> None:
        await self._set_lease(id, producer, 0)

    @asynccontextmanager
    async def hold_anonymous_lease(self, id: str) -> AsyncIterator[None]:
        """Renew the lease until the block exits, for a websocket that sends no heartbeats."""

        async def renew_periodically() -> None:
            while True:
                with suppress(EitflowError):
                    await self.renew_lease(id, ANONYMOUS)
                await asyncio.sleep(PRODUCER_LEASE_SECONDS / 3)

        task = asyncio.create_task(renew_periodically())
        try:
            yield
        finally:
            task.cancel()
            with suppress(EitflowError):
                await self.release_lease(id, ANONYMOUS)

    async def _take_over_anonymously(self, stream: LoadedStream) -> None:
        await self.require_vacancy(stream.snapshot)
        if stream.metadata.has_replaced_anonymous_setup:
            raise ProducerConflictError(
                "another producer has replaced the stream's setup and reference; "
                "PUT the stream again before sending frames"
            )
        metadata = replace(stream.metadata, request_digest=b"", producer=None, revision=None)
        config = StreamConfig(stream.job_config.pack(), metadata.pack(), has_new_producer=True)
        await self._broker.configure_stream(stream.snapshot, config)

    async def _set_lease(self, id: str, producer: Producer, seconds: float) -> None:
        async def set_if_owned() -> None:
            if not producer.matches((stream := await self._cache.get_stream(id)).metadata):
                stream = await self._load_own_stream(id, producer)
            await self._broker.set_producer_lease(stream.snapshot, seconds)

        await self._cache.retry_if_stale(id, set_if_owned)

    async def _load_own_stream(self, id: str, producer: Producer) -> LoadedStream:
        stream = await self._cache.load_stream(id)
        if producer.token != stream.metadata.producer:
            raise _build_conflict_error(id)
        if not producer.matches(stream.metadata):
            raise RevisionConflictError(
                f"stream '{id}' is at revision {stream.metadata.revision}, not "
                f"{producer.revision}; GET its reference, and reconnect with that revision"
            )
        return stream


def record_replaced_setup(metadata: StreamMetadata, replaced: StreamMetadata) -> StreamMetadata:
    """Return a new PUT's `metadata`, marked if an anonymous producer's setup is now gone."""
    was_anonymous = replaced.producer is None and replaced.request_digest
    if metadata.producer and (was_anonymous or replaced.has_replaced_anonymous_setup):
        return replace(metadata, has_replaced_anonymous_setup=True)
    return metadata


def _build_conflict_error(id: str) -> ProducerConflictError:
    return ProducerConflictError(
        f"stream '{id}' has another producer; stop that one, or choose another stream name"
    )
