"""A gateway's cache of decoded streams.

Another gateway may change a stream at any time, so every write uses optimistic concurrency: the
broker rejects one that is based on a stale snapshot, and `retry_if_stale` repeats it.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from cachetools import LRUCache

from eitflow import NotFoundError
from eitflow.bundles import Manifest
from eitflow.eit.spec import validate_setup
from eitflow.pipeline.catalog import Catalog
from eitflow.pipeline.processors.chain import ProcessorChain, create_processor_chain
from eitflow.rigs import Rig
from eitflow_service.brokers.protocol import Broker, StaleStreamError, StreamSnapshot
from eitflow_service.gateway.manifests import get_eit_manifest
from eitflow_service.gateway.private_streams import remove_namespace
from eitflow_service.jobs import JobConfig, StreamMetadata

T = TypeVar("T")


class StreamNotFoundError(NotFoundError):
    def __init__(self, id: str) -> None:
        id = remove_namespace(id)
        super().__init__(f"there is no stream '{id}'; create it with PUT /v1/streams/{id}")


@dataclass(frozen=True)
class LoadedStream:
    """A snapshot, with everything that is needed to validate and enqueue a frame."""

    snapshot: StreamSnapshot
    job_config: JobConfig
    metadata: StreamMetadata
    manifest: Manifest
    rig: Rig
    processors: ProcessorChain


class StreamCache:
    def __init__(self, catalog: Catalog, broker: Broker, max_size: int) -> None:
        self._catalog = catalog
        self._broker = broker
        self._streams = LRUCache[str, LoadedStream](max_size)

    async def fetch_snapshot(self, id: str) -> StreamSnapshot:
        """Read the stream `id` from the broker, without decoding or caching it."""
        if (snapshot := await self._broker.get_stream(id)) is None:
            raise StreamNotFoundError(id)
        return snapshot

    async def load_stream(self, id: str) -> LoadedStream:
        """Read the stream `id` from the broker, and cache it."""
        snapshot = await self.fetch_snapshot(id)
        job_config = JobConfig.unpack(await self._broker.get_job_config(snapshot))
        metadata = StreamMetadata.unpack(snapshot.metadata)
        manifest = get_eit_manifest(self._catalog, job_config.model)
        is_pending = metadata.reference_frames_left > 0
        rig = validate_setup(manifest, job_config.parse_eit_setup(), reference_pending=is_pending)
        processors = create_processor_chain(manifest.recipe.problem, rig)
        stream = LoadedStream(snapshot, job_config, metadata, manifest, rig, processors)
        self.store_stream(stream)
        return stream

    async def get_stream(self, id: str) -> LoadedStream:
        """Return the cached stream `id`, which may be stale, or else load it."""
        return self._streams.get(id) or await self.load_stream(id)

    def store_stream(self, stream: LoadedStream) -> None:
        self._streams[stream.snapshot.id] = stream

    def discard_stream(self, id: str) -> None:
        self._streams.pop(id, None)

    async def retry_if_stale(self, id: str, operation: Callable[[], Awaitable[T]]) -> T:
        """Run `operation`, discarding the cached stream `id` and retrying while it is stale."""
        while True:
            try:
                return await operation()
            except StaleStreamError:
                self.discard_stream(id)
