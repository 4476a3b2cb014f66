"""The in-process broker. Its state is lost when the process exits."""

import asyncio
import secrets
import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from eitflow_service.brokers.channels import MemoryChannelStore
from eitflow_service.brokers.protocol import (
    BLOCK_TIMEOUT_SECONDS,
    CHECKSUM_COUNT,
    MAX_REPORTS,
    MIN_BACKLOG_QUOTA,
    PRIVATE_ID_SEPARATOR,
    PRODUCER_LEASE_SECONDS,
    QUEUE_NAMES,
    READ_BATCH_SIZE,
    RESULT_OVERHEAD_BYTES,
    AppendResult,
    CompletedJob,
    EncodedFrame,
    Job,
    PublishedResult,
    QueueName,
    RetentionPolicy,
    StaleStreamError,
    StreamConfig,
    StreamSnapshot,
)

_REQUEST_SOURCE = "requests"


class _Notifier(asyncio.Event):
    def notify_all(self) -> None:
        self.set()
        self.clear()

    async def wait_for_notification(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(BLOCK_TIMEOUT_SECONDS):
                await self.wait()


class _RoundRobinQueue:
    def __init__(self) -> None:
        self.jobs_by_source: OrderedDict[str, deque[Job]] = OrderedDict()
        self.notifier = _Notifier()
        self.engine_names: set[str] = set()

    def push_job(self, source: str, job: Job) -> None:
        self.jobs_by_source.setdefault(source, deque()).append(job)
        self.notifier.notify_all()

    def pop_job(self) -> Job:
        """Remove the first source's oldest job, and move that source to the back."""
        source, jobs = self.jobs_by_source.popitem(last=False)
        job = jobs.popleft()
        if jobs:
            self.jobs_by_source[source] = jobs
        return job


@dataclass
class _StreamRecord:
    id: str
    config: StreamConfig
    next_seq: int
    next_result_seq: int
    first_retained_seq: int
    uid: str = field(default_factory=lambda: secrets.token_hex(8))
    version: int = 0
    retained_bytes: int = 0
    processor_state: bytes = b""
    updated_at: float = field(default_factory=time.time)
    lease_expires_at: float = 0
    checksums: np.ndarray = field(default_factory=lambda: np.zeros(CHECKSUM_COUNT, np.uint32))
    """A ring buffer, indexed by seq."""
    results: dict[int, PublishedResult] = field(default_factory=dict)
    """By seq. Those after `next_result_seq` finished out of order and are not yet readable."""
    notifier: _Notifier = field(default_factory=_Notifier)

    def get_snapshot(self) -> StreamSnapshot:
        return StreamSnapshot(
            self.id,
            self.uid,
            b"%d" % self.version,
            self.version,
            self.next_seq,
            self.next_result_seq,
            self.first_retained_seq,
            self.retained_bytes,
            self.config.metadata,
            self.processor_state,
            self.updated_at,
            last_result_accepted_at=0,  # Only a broker that can roll back needs it.
            lease_expires_at=self.lease_expires_at if self.lease_expires_at > time.time() else 0,
        )

    def set_config(self, config: StreamConfig) -> None:
        self.config, self.updated_at = config, time.time()
        self.version += 1
        if config.has_new_producer:
            self.lease_expires_at = self.updated_at + PRODUCER_LEASE_SECONDS
            self.processor_state = b""

    def classify_frame(self, seq: int | None, checksum: int, quota: int) -> AppendResult:
        if seq is not None and seq < self.next_seq:
            is_kept = self.next_seq - seq <= CHECKSUM_COUNT
            stored = self.checksums[seq % CHECKSUM_COUNT] if is_kept else 0
            if stored == checksum:
                return AppendResult("duplicate", seq)
            return AppendResult("conflict" if stored else "unverified", self.next_seq)
        if seq is not None and seq > self.next_seq:
            return AppendResult("ahead", self.next_seq)
        is_full = self.next_seq - self.next_result_seq >= quota
        return AppendResult("full" if is_full else "accepted", self.next_seq)

    def publish_in_order(self, result: PublishedResult) -> None:
        self.results[result.seq] = result
        while self.next_result_seq in self.results:
            self.retained_bytes += _get_size(self.results[self.next_result_seq])
            self.next_result_seq += 1
            self.notifier.notify_all()

    def has_expired(self, policy: RetentionPolicy, now: float) -> bool:
        idle_seconds = now - self.updated_at
        if PRIVATE_ID_SEPARATOR in self.id and idle_seconds > policy.private_timeout_seconds:
            return True
        return idle_seconds > policy.idle_timeout_seconds and self.next_result_seq == self.next_seq

    def trim_results(self, policy: RetentionPolicy, now: float) -> None:
        while self.first_retained_seq < self.next_result_seq:
            is_oversized = self.retained_bytes > policy.max_bytes
            age_limit = policy.min_age_seconds if is_oversized else policy.max_age_seconds
            if now - self.results[self.first_retained_seq].finished_at < age_limit:
                return
            self.retained_bytes -= _get_size(self.results.pop(self.first_retained_seq))
            self.first_retained_seq += 1


def _get_size(result: PublishedResult) -> int:
    return len(result.message) + RESULT_OVERHEAD_BYTES


class MemoryBroker:
    name = "memory"

    def __init__(self) -> None:
        self.channels = MemoryChannelStore()
        self._streams_by_id: dict[str, _StreamRecord] = {}
        self._streams_by_uid: dict[str, _StreamRecord] = {}
        self._queues = {queue_name: _RoundRobinQueue() for queue_name in QUEUE_NAMES}
        self._pending_responses: dict[str, asyncio.Future[bytes]] = {}
        self._reports: deque[bytes] = deque(maxlen=MAX_REPORTS)

    async def is_durable(self) -> bool:
        return False

    async def get_free_bytes(self) -> None:
        return None

    async def close(self) -> None:
        pass

    async def create_stream(
        self, id: str, config: StreamConfig, first_seq: int, max_streams: int
    ) -> StreamSnapshot | None:
        if id in self._streams_by_id:
            raise StaleStreamError
        if len(self._streams_by_id) >= max_streams:
            return None
        record = _StreamRecord(id, config, first_seq, first_seq, first_seq)
        record.set_config(config)
        self._streams_by_id[id] = self._streams_by_uid[record.uid] = record
        return record.get_snapshot()

    async def configure_stream(self, stream: StreamSnapshot, config: StreamConfig) -> None:
        self._get_current_record(stream).set_config(config)

    async def set_producer_lease(self, stream: StreamSnapshot, seconds: float) -> None:
        self._get_current_record(stream).lease_expires_at = time.time() + seconds

    async def get_stream(self, id: str) -> StreamSnapshot | None:
        return self._streams_by_id[id].get_snapshot() if id in self._streams_by_id else None

    async def get_job_config(self, stream: StreamSnapshot) -> bytes:
        return self._get_current_record(stream).config.job_config

    async def list_streams(self) -> list[StreamSnapshot]:
        return [record.get_snapshot() for record in self._streams_by_id.values()]

    async def touch_stream(self, uid: str) -> None:
        if record := self._streams_by_uid.get(uid):
            record.updated_at = time.time()

    async def delete_stream(self, id: str) -> bool:
        if (record := self._streams_by_id.pop(id, None)) is None:
            return False
        del self._streams_by_uid[record.uid]
        self._queues["live"].jobs_by_source.pop(record.uid, None)
        return True

    async def append_frames(
        self,
        stream: StreamSnapshot,
        frames: Sequence[EncodedFrame],
        max_backlog: int,
        config: StreamConfig | None = None,
    ) -> list[AppendResult]:
        record, queue = self._get_current_record(stream), self._queues["live"]
        if stream.next_seq != record.next_seq and any(frame.processor_state for frame in frames):
            raise StaleStreamError
        busy_count = len(queue.jobs_by_source) + (record.uid not in queue.jobs_by_source)
        quota = max(max_backlog // busy_count, min(max_backlog, MIN_BACKLOG_QUOTA))
        results = []
        for seq, payload, processor_state, checksum in frames:
            results.append(result := record.classify_frame(seq, checksum, quota))
            if result.status != "accepted":
                continue
            if config is not None:
                record.set_config(config)
                config = None
            record.next_seq += 1
            record.updated_at = now = time.time()
            record.lease_expires_at = now + PRODUCER_LEASE_SECONDS
            record.checksums[result.seq % CHECKSUM_COUNT] = checksum
            record.processor_state = processor_state or record.processor_state
            job = Job(b"", record.uid, result.seq, record.config.job_config, payload, now, 1)
            queue.push_job(record.uid, job)
        return results

    async def read_results(self, uid: str, after_seq: int) -> list[PublishedResult]:
        if (record := self._streams_by_uid.get(uid)) is None:
            return []
        if record.next_result_seq <= max(after_seq + 1, record.first_retained_seq):
            await record.notifier.wait_for_notification()
        seqs = range(max(after_seq + 1, record.first_retained_seq), record.next_result_seq)
        return [record.results[seq] for seq in seqs[:READ_BATCH_SIZE]]

    async def submit_request(
        self,
        queue_name: QueueName,
        job_config: bytes,
        payload: bytes,
        max_pending: int,
        timeout_seconds: float,
    ) -> bytes | None:
        queue, token = self._queues[queue_name], secrets.token_hex(8)
        if len(queue.jobs_by_source.get(_REQUEST_SOURCE, ())) >= max_pending:
            return None
        response = self._pending_responses[token] = asyncio.Future[bytes]()
        queue.push_job(_REQUEST_SOURCE, Job(b"", token, None, job_config, payload, time.time(), 1))
        try:
            return await asyncio.wait_for(response, timeout_seconds)
        finally:
            self._pending_responses.pop(token, None)

    async def apply_retention(self, policy: RetentionPolicy) -> None:
        now = time.time()
        for record in list(self._streams_by_id.values()):
            record.trim_results(policy, now)
            if record.has_expired(policy, now):
                await self.delete_stream(record.id)

    async def pop_reports(self, max_count: int) -> list[bytes]:
        return [self._reports.popleft() for _ in range(min(max_count, len(self._reports)))]

    async def list_worker_engines(self, queue_name: QueueName) -> list[str]:
        return list(self._queues[queue_name].engine_names)

    async def claim_jobs(self, queue_name: QueueName, max_count: int) -> list[Job]:
        queue = self._queues[queue_name]
        if not queue.jobs_by_source:
            await queue.notifier.wait_for_notification()
        jobs: list[Job] = []
        while queue.jobs_by_source and len(jobs) < max_count:
            job = queue.pop_job()
            if job.seq is not None or job.owner_id in self._pending_responses:
                jobs.append(job)
        return jobs

    async def commit_jobs(
        self, queue_name: QueueName, completed_jobs: Sequence[CompletedJob]
    ) -> None:
        for job, message, report in completed_jobs:
            if job.seq is None:
                response = self._pending_responses.pop(job.owner_id, None)
                if response and not response.done():
                    response.set_result(message)
                    self._reports.append(report)
            elif (record := self._streams_by_uid.get(job.owner_id)) and (
                job.seq >= record.next_result_seq and job.seq not in record.results
            ):
                result = PublishedResult(job.seq, message, job.accepted_at, time.time())
                record.publish_in_order(result)
                self._reports.append(report)

    async def send_heartbeat(
        self, queue_name: QueueName, engine_name: str, entry_ids: Sequence[bytes]
    ) -> None:
        self._queues[queue_name].engine_names.add(engine_name)

    async def unregister_worker(self, queue_name: QueueName, engine_name: str) -> None:
        self._queues[queue_name].engine_names.discard(engine_name)

    def _get_current_record(self, stream: StreamSnapshot) -> _StreamRecord:
        record = self._streams_by_uid.get(stream.uid)
        if record is None or record.version != stream.version:
            raise StaleStreamError
        return record
