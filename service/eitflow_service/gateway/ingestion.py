"""Validating a stream's frames, running its processors on them, and enqueuing them.

This is the one stage that sees a stream's frames in order. The processors' state is stored
atomically with each accepted frame, so any gateway can continue from it and no frame counts twice.
Their attachments are stored in the frame's payload, so any worker can apply them.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from zlib import crc32

from eitflow import EitflowError, InputError
from eitflow.eit.spec import validate_frame, validate_setup
from eitflow.pipeline.processors.protocol import Attachments, StreamFrame
from eitflow.pipeline.processors.reference import ReferenceAverager, ReferenceState
from eitflow.schemas import wire
from eitflow_service.brokers.protocol import AppendResult, Broker, EncodedFrame, StreamConfig
from eitflow_service.errors import OverloadedError, SequenceError
from eitflow_service.gateway.producers import Producer, ProducerLeases
from eitflow_service.gateway.recorder import StreamRecorder
from eitflow_service.gateway.schemas import FrameRequest
from eitflow_service.gateway.stream_cache import LoadedStream, StreamCache
from eitflow_service.jobs import JobPayload
from eitflow_service.metrics import Metrics

SubmitResult = AppendResult | EitflowError
"""An accepted or duplicate frame's result, or the error with which the frame was rejected."""


class FrameIngestor:
    def __init__(
        self,
        broker: Broker,
        cache: StreamCache,
        metrics: Metrics,
        max_backlog: int,
        recorder: StreamRecorder | None,
    ) -> None:
        self._broker = broker
        self._cache = cache
        self._leases = ProducerLeases(broker, cache)
        self._metrics = metrics
        self._max_backlog = max_backlog
        self._recorder = recorder

    async def submit_frames(
        self, id: str, frames: Sequence[FrameRequest], received_at: float, producer: Producer
    ) -> list[SubmitResult]:
        """Append `frames` to the stream `id`. `received_at` is a `time.perf_counter` value."""
        results: list[SubmitResult] = []

        async def append_remaining() -> None:
            while remaining := frames[len(results) :]:
                stream = await self._leases.get_stream_for(id, producer)
                if stream.metadata.reference_frames_left:
                    batch = [await self._append_reference_frame(stream, remaining[0])]
                else:
                    batch = await self._append_frames(stream, remaining, attachments={})
                results.extend(batch)
                self._record_accepted(stream, batch, time.perf_counter() - received_at)

        try:
            await self._cache.retry_if_stale(id, append_remaining)
        except EitflowError as error:
            results += [error] * (len(frames) - len(results))
        return results

    async def _append_reference_frame(
        self, stream: LoadedStream, frame: FrameRequest
    ) -> SubmitResult:
        try:
            validate_frame(stream.manifest, stream.rig, frame.voltages)
            setup = stream.job_config.with_reference(frame.voltages).parse_eit_setup()
            validate_setup(stream.manifest, setup)
        except InputError as error:
            # The frame may be valid for a newer rig, in which case this raises StaleStreamError.
            await self._broker.append_frames(stream.snapshot, [], 0)
            return error
        config, attachments = _update_reference(stream, frame)
        [result] = await self._append_frames(stream, [frame], attachments, config)
        return result

    async def _append_frames(
        self,
        stream: LoadedStream,
        frames: Sequence[FrameRequest],
        attachments: Attachments,
        config: StreamConfig | None = None,
    ) -> list[SubmitResult]:
        errors = [_find_validation_error(stream, frame) for frame in frames]
        valid_frames = [frame for frame, error in zip(frames, errors, strict=True) if not error]
        encoded_frames = _encode_frames(stream, valid_frames, attachments)
        # Called even if no frame is valid, because only the broker can detect a stale rig.
        append = partial(
            self._broker.append_frames, stream.snapshot, encoded_frames, self._max_backlog, config
        )
        if self._recorder and valid_frames:
            results = await self._recorder.record_frames(stream, valid_frames, config, append)
        else:
            results = await append()
        if stream.processors:
            self._cache_processor_state(stream, encoded_frames, results)
        for index, result in enumerate(results):
            if result.status == "unverified":
                results[index] = await self._verify_duplicate(stream, valid_frames[index], result)
        submit_results = map(_to_submit_result, results)
        return [error or next(submit_results) for error in errors]

    async def _verify_duplicate(
        self, stream: LoadedStream, frame: FrameRequest, unverified: AppendResult
    ) -> AppendResult:
        """Compare `frame` with the result of its seq, as release 0.2 stored no checksums."""
        assert frame.seq is not None
        snapshot = await self._cache.fetch_snapshot(stream.snapshot.id)
        is_duplicate = frame.seq >= snapshot.next_result_seq  # A queued frame cannot be read.
        if snapshot.first_retained_seq <= frame.seq < snapshot.next_result_seq:
            results = await self._broker.read_results(snapshot.uid, frame.seq - 1)
            is_duplicate = any(
                wire.from_msgpack(result.message)["voltages"].tobytes() == frame.voltages.tobytes()
                for result in results[:1]
            )
        return AppendResult("duplicate", frame.seq) if is_duplicate else unverified

    def _cache_processor_state(
        self, stream: LoadedStream, frames: list[EncodedFrame], results: list[AppendResult]
    ) -> None:
        """Advance the cached snapshot, so that the next batch need not reload it."""
        for frame, result in zip(frames, results, strict=True):
            if result.status == "accepted":
                snapshot = stream.snapshot._replace(
                    next_seq=result.seq + 1, processor_state=frame.processor_state
                )
                self._cache.store_stream(replace(stream, snapshot=snapshot))

    def _record_accepted(
        self, stream: LoadedStream, results: list[SubmitResult], seconds: float
    ) -> None:
        accepted_count = sum(
            isinstance(result, AppendResult) and result.status == "accepted" for result in results
        )
        self._metrics.accepted_frames.labels(stream.job_config.model).inc(accepted_count)
        histogram = self._metrics.stage_seconds.labels("admission", stream.job_config.model)
        for _ in range(accepted_count):
            histogram.observe(seconds)


def _update_reference(
    stream: LoadedStream, frame: FrameRequest
) -> tuple[StreamConfig, Attachments]:
    """Run the reference processor on `frame`. Its state is part of the stream's config."""
    job_config, metadata = stream.job_config, stream.metadata
    state, attachment = ReferenceAverager().update(
        ReferenceState(metadata.reference_frames_left, metadata.reference_totals),
        StreamFrame(stream.snapshot.next_seq, frame.voltages, frame.time),
    )
    if state.reference is not None:
        job_config = job_config.with_reference(state.reference)
    metadata = replace(
        metadata, reference_frames_left=state.frames_left, reference_totals=state.totals
    )
    return StreamConfig(job_config.pack(), metadata.pack()), {ReferenceAverager.name: attachment}


def _encode_frames(
    stream: LoadedStream, frames: Sequence[FrameRequest], attachments: Attachments
) -> list[EncodedFrame]:
    """Run the stream's processors on `frames`, and encode each with the state that follows it."""
    processors, next_seq, now = stream.processors, stream.snapshot.next_seq, time.time()
    state = processors.unpack_state(stream.snapshot.processor_state)
    encoded_frames = []
    for frame in frames:
        payload = JobPayload(stream.job_config.model, frame.voltages, frame.time, None, attachments)
        # The broker accepts no other seq. If it rejects this frame, it rejects all later ones.
        if processors and frame.seq in (None, next_seq):
            timestamp = frame.get_time(now)
            state, added = processors.update(
                state, StreamFrame(next_seq, frame.voltages, timestamp)
            )
            payload.attachments = attachments | added
            next_seq += 1
        packed_state, checksum = processors.pack_state(state), crc32(frame.voltages.data)
        encoded_frames.append(EncodedFrame(frame.seq, payload.pack(), packed_state, checksum))
    return encoded_frames


def _find_validation_error(stream: LoadedStream, frame: FrameRequest) -> InputError | None:
    try:
        validate_frame(stream.manifest, stream.rig, frame.voltages)
    except InputError as error:
        return error
    return None


def _to_submit_result(result: AppendResult) -> SubmitResult:
    if result.status == "ahead":
        detail = f"the frame's seq is ahead of the stream; send seq {result.seq} next"
        return SequenceError(detail, expected_seq=result.seq)
    if result.status in ("conflict", "unverified"):
        detail = (
            f"another frame was accepted with this seq; continue at seq {result.seq}, "
            "or DELETE the stream to restart at 0 with a new reference"
        )
        return SequenceError(detail, expected_seq=result.seq)
    if result.status == "full":
        detail = "the stream's backlog is full; resend this frame later, or add workers"
        return OverloadedError(detail, expected_seq=result.seq)
    return result
