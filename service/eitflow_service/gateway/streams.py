"""Creating, inspecting, reconfiguring and deleting streams."""

from dataclasses import replace

from eitflow import InputError
from eitflow.eit.spec import validate_setup
from eitflow.pipeline.catalog import Catalog
from eitflow_service.brokers.protocol import Broker, StreamConfig, StreamSnapshot
from eitflow_service.errors import OverloadedError
from eitflow_service.gateway.manifests import get_eit_manifest
from eitflow_service.gateway.private_streams import remove_namespace
from eitflow_service.gateway.producers import ProducerLeases, record_replaced_setup
from eitflow_service.gateway.reference_guard import check_unvalidated_reference
from eitflow_service.gateway.schemas import (
    ReferenceRequest,
    StreamDetails,
    StreamRequest,
    StreamState,
)
from eitflow_service.gateway.stream_cache import LoadedStream, StreamCache, StreamNotFoundError
from eitflow_service.gateway.stream_requests import build_metadata, create_revision
from eitflow_service.jobs import JobConfig, StreamMetadata


def build_stream_state(snapshot: StreamSnapshot) -> StreamState:
    metadata = StreamMetadata.unpack(snapshot.metadata)
    return StreamState(
        id=remove_namespace(snapshot.id),
        uid=snapshot.uid,
        model=metadata.model,
        rig=metadata.rig_name,
        readings=metadata.reading_count,
        next_seq=snapshot.next_seq,
        first_kept_seq=snapshot.first_retained_seq,
        backlog=snapshot.backlog,
        reference_frames_left=metadata.reference_frames_left,
        producer=metadata.producer,
        revision=metadata.revision,
    )


class StreamManager:
    def __init__(
        self, catalog: Catalog, broker: Broker, cache: StreamCache, max_streams: int
    ) -> None:
        self._catalog = catalog
        self._broker = broker
        self._cache = cache
        self._leases = ProducerLeases(broker, cache)
        self._max_streams = max_streams

    async def get_snapshot(self, id: str) -> StreamSnapshot:
        return await self._cache.fetch_snapshot(id)

    async def get_details(self, id: str) -> StreamDetails:
        stream = await self._cache.retry_if_stale(id, lambda: self._cache.load_stream(id))
        state = build_stream_state(stream.snapshot)
        return StreamDetails(**dict(state), setup=stream.job_config.options)

    async def put_stream(
        self, id: str, request: StreamRequest, *, is_validated: bool
    ) -> tuple[StreamSnapshot, bool]:
        """Create or reconfigure the stream `id`. Return it, and whether it was created.

        `is_validated` is False if `request` has a reference that no worker has checked.
        """
        metadata = build_metadata(get_eit_manifest(self._catalog, request.model), request)
        job_config = JobConfig.from_request(request.model, request)

        async def create_or_configure() -> tuple[StreamSnapshot, bool]:
            if (snapshot := await self._broker.get_stream(id)) is None:
                config = StreamConfig(job_config.pack(), metadata.pack(), bool(request.producer))
                return await self._create_stream(id, config, request.first_seq), True
            current = StreamMetadata.unpack(snapshot.metadata)
            if has_new_producer := current.producer != request.producer:
                await self._leases.require_vacancy(snapshot)
            elif current.request_digest == metadata.request_digest:
                return snapshot, False
            if not is_validated:
                current_config = JobConfig.unpack(await self._broker.get_job_config(snapshot))
                check_unvalidated_reference(current_config, job_config)
            packed_metadata = record_replaced_setup(metadata, current).pack()
            config = StreamConfig(job_config.pack(), packed_metadata, has_new_producer)
            await self._broker.configure_stream(snapshot, config)
            return await self.get_snapshot(id), False

        return await self._cache.retry_if_stale(id, create_or_configure)

    async def replace_reference(
        self, id: str, request: ReferenceRequest, *, is_validated: bool
    ) -> StreamSnapshot:
        """Set the stream's reference now, or schedule it to be taken from the next frames."""
        if request.reference is not None and request.frames is not None:
            raise InputError("give either `frames` or `reference`, not both")

        async def configure_stream() -> None:
            stream = await self._cache.load_stream(id)
            config = _build_reference_config(stream, request)
            if not is_validated:
                check_unvalidated_reference(stream.job_config, JobConfig.unpack(config.job_config))
            await self._broker.configure_stream(stream.snapshot, config)

        await self._cache.retry_if_stale(id, configure_stream)
        snapshot = await self.get_snapshot(id)
        if StreamMetadata.unpack(snapshot.metadata).revision:
            # The producer restores the reference if the broker loses it. It can renew its lease
            # only once it has read this revision.
            await self._leases.wait_for_renewal(snapshot)
        return snapshot

    async def delete_stream(self, id: str) -> None:
        self._cache.discard_stream(id)
        if not await self._broker.delete_stream(id):
            raise StreamNotFoundError(id)

    async def _create_stream(self, id: str, config: StreamConfig, first_seq: int) -> StreamSnapshot:
        snapshot = await self._broker.create_stream(id, config, first_seq, self._max_streams)
        if snapshot is None:
            raise OverloadedError(
                f"the limit of {self._max_streams} streams is reached; "
                "delete one, or increase --max-streams"
            )
        return snapshot


def _build_reference_config(stream: LoadedStream, request: ReferenceRequest) -> StreamConfig:
    job_config, frame_count = stream.job_config, request.frames or 1
    if request.reference is not None:
        job_config, frame_count = job_config.with_reference(request.reference), 0
    validate_setup(stream.manifest, job_config.parse_eit_setup(), reference_pending=frame_count > 0)
    metadata = replace(stream.metadata, reference_frames_left=frame_count, reference_totals=None)
    metadata.revision = metadata.revision and create_revision(metadata.revision)
    return StreamConfig(job_config.pack(), metadata.pack())
