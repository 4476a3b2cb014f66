"""The Redis broker. Each state change is one Lua script, and so is atomic under any crash."""

import asyncio
import secrets
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgpack
from cachetools import LRUCache
from redis.asyncio import Redis
from redis.exceptions import ResponseError

from eitflow import InputError
from eitflow_service.brokers import protocol
from eitflow_service.brokers.protocol import (
    AppendResult,
    CompletedJob,
    EncodedFrame,
    Job,
    PublishedResult,
    QueueName,
    RetentionPolicy,
    StreamConfig,
    StreamSnapshot,
)
from eitflow_service.brokers.redis.channels import RedisChannelStore
from eitflow_service.brokers.redis.errors import translate_errors

FORMAT_VERSION = 1
"""Covers the keys and `eitflow_service.jobs`. Increment it if older releases would misread them."""
KEY_PREFIX = f"eitflow:v{FORMAT_VERSION}:"
LEASE_SECONDS = 1.5
"""A job is redelivered when its worker has sent no heartbeat for this long."""
SOCKET_TIMEOUT_SECONDS = 5
"""Ends a call to a Redis that has stopped responding. It exceeds every blocking read."""
MAX_MEMORY_FRACTION = 0.75
"""The part of `maxmemory` that results may fill. The rest is for frames that have none yet."""

_SCRIPT_DIRECTORY = Path(__file__).with_name("scripts")
_BLOCK_TIMEOUT_MS = int(1e3 * protocol.BLOCK_TIMEOUT_SECONDS)
_CONFIG_CACHE_BYTES = 64 * 2**20
_DURABLE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
}


def _load_script(path: Path) -> str:
    """Return the script's source, with the constants and the prelude inserted after its shebang."""
    shebang, body = path.read_text("utf-8").split("\n", 1)
    constants = {
        "KEY_PREFIX": KEY_PREFIX,
        "LEASE_SECONDS": LEASE_SECONDS,
        "MIN_BACKLOG_QUOTA": protocol.MIN_BACKLOG_QUOTA,
        "PRIVATE_ID_SEPARATOR": protocol.PRIVATE_ID_SEPARATOR,
        "PRODUCER_LEASE_SECONDS": protocol.PRODUCER_LEASE_SECONDS,
        "CHECKSUM_COUNT": protocol.CHECKSUM_COUNT,
        "MAX_REPORTS": protocol.MAX_REPORTS,
        "RESULT_OVERHEAD_BYTES": protocol.RESULT_OVERHEAD_BYTES,
    }
    declarations = [f"local {name} = {value!r}" for name, value in constants.items()]
    prelude = (_SCRIPT_DIRECTORY / "prelude.lua").read_text("utf-8")
    return "\n".join([shebang, *declarations, prelude, body])


def _parse_snapshot(fields: list[Any]) -> StreamSnapshot:
    id, uid, etag, counters, metadata, processor_state, times = fields
    identity = id.decode(), uid.decode(), etag
    times = [float(value or 0) for value in times]
    return StreamSnapshot._make(
        [*identity, *map(int, counters), metadata, processor_state or b"", *times]
    )


def _to_arguments(config: StreamConfig) -> tuple[bytes, bytes, int]:
    return config.job_config, config.metadata, int(config.has_new_producer)


def _parse_result(entry_id: bytes, fields: dict[bytes, bytes]) -> PublishedResult:
    seq = int(entry_id.removesuffix(b"-1"))
    times = (float(fields.get(name, 0)) for name in (b"accepted", b"finished", b"previous"))
    return PublishedResult(seq, fields[b"data"], *times)


class RedisBroker:
    name = "redis"

    def __init__(self, url: str) -> None:
        try:
            # from_url never retries. A retry could accept a frame without a seq twice.
            self._redis: Any = Redis.from_url(
                url,
                protocol=2,
                max_connections=4096,
                socket_timeout=SOCKET_TIMEOUT_SECONDS,
                socket_connect_timeout=SOCKET_TIMEOUT_SECONDS,
                socket_keepalive=True,
            )
        except ValueError:
            raise InputError("the Redis URL is malformed; expected redis://HOST:PORT") from None
        self.channels = RedisChannelStore(self._redis, f"{KEY_PREFIX}channel:")
        self._consumer = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._job_configs = LRUCache[tuple[bytes, int, bytes], bytes](_CONFIG_CACHE_BYTES, len)
        self._drained_cursors: dict[QueueName, bytes | None] = {}
        """Where the last claim left a queue empty, the entry id after which the next one waits."""
        self._scripts = {
            path.stem: self._redis.register_script(_load_script(path))
            for path in _SCRIPT_DIRECTORY.glob("*.lua")
            if path.stem != "prelude"
        }

    async def is_durable(self) -> bool:
        with translate_errors():
            try:
                settings = await self._redis.config_get(*_DURABLE_SETTINGS, "maxmemory*")
            except ResponseError:  # Hosted servers often disable CONFIG.
                return False
        never_evicts: bool = (
            settings.get("maxmemory") == "0" or settings.get("maxmemory-policy") == "noeviction"
        )
        return _DURABLE_SETTINGS.items() <= settings.items() and never_evicts

    async def get_free_bytes(self) -> int | None:
        with translate_errors():
            try:
                memory = await self._redis.info("memory")
            except ResponseError:  # An ACL may deny INFO.
                return None
        if not memory.get("maxmemory"):
            return None
        used_bytes = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
        return int(MAX_MEMORY_FRACTION * memory["maxmemory"] - used_bytes)

    async def close(self) -> None:
        await self._redis.aclose()

    async def create_stream(
        self, id: str, config: StreamConfig, first_seq: int, max_streams: int
    ) -> StreamSnapshot | None:
        arguments = id, secrets.token_hex(8), first_seq, max_streams, *_to_arguments(config)
        fields = await self._run_script("create_stream", *arguments)
        return _parse_snapshot(fields) if fields else None

    async def configure_stream(self, stream: StreamSnapshot, config: StreamConfig) -> None:
        arguments = stream.uid, stream.etag, *_to_arguments(config)
        await self._run_script("configure_stream", *arguments)

    async def set_producer_lease(self, stream: StreamSnapshot, seconds: float) -> None:
        await self._run_script("set_producer_lease", stream.uid, stream.etag, seconds)

    async def get_stream(self, id: str) -> StreamSnapshot | None:
        return next(map(_parse_snapshot, await self._run_script("list_streams", id)), None)

    async def get_job_config(self, stream: StreamSnapshot) -> bytes:
        job_config: bytes = await self._run_script("get_job_config", stream.uid, stream.etag)
        return job_config

    async def list_streams(self) -> list[StreamSnapshot]:
        return [_parse_snapshot(fields) for fields in await self._run_script("list_streams")]

    async def touch_stream(self, uid: str) -> None:
        await self._run_script("touch_stream", uid)

    async def delete_stream(self, id: str) -> bool:
        return bool(await self._run_script("delete_stream", id))

    async def append_frames(
        self,
        stream: StreamSnapshot,
        frames: Sequence[EncodedFrame],
        max_backlog: int,
        config: StreamConfig | None = None,
    ) -> list[AppendResult]:
        is_stateful = any(frame.processor_state for frame in frames)
        expected_next_seq = stream.next_seq if is_stateful else ""
        arguments: list[object] = [stream.uid, stream.etag, expected_next_seq, max_backlog]
        arguments += (config.job_config, config.metadata) if config else (b"", b"")
        for seq, payload, processor_state, checksum in frames:
            arguments += "" if seq is None else seq, payload, processor_state, checksum.to_bytes(4)
        results = await self._run_script("append_frames", *arguments)
        return [AppendResult(status.decode(), seq) for status, seq in results]

    async def read_results(self, uid: str, after_seq: int) -> list[PublishedResult]:
        cursor = {f"{KEY_PREFIX}results:{uid}": f"{after_seq}-1" if after_seq >= 0 else "0-0"}
        with translate_errors():
            response = await self._redis.xread(cursor, protocol.READ_BATCH_SIZE, _BLOCK_TIMEOUT_MS)
        return [_parse_result(*entry) for _, entries in response for entry in entries]

    async def submit_request(
        self,
        queue_name: QueueName,
        job_config: bytes,
        payload: bytes,
        max_pending: int,
        timeout_seconds: float,
    ) -> bytes | None:
        token, timeout_ms = secrets.token_hex(8), int(1e3 * timeout_seconds)
        arguments = queue_name, token, max_pending, timeout_ms, job_config, payload
        if not await self._run_script("submit_request", *arguments):
            return None
        async with asyncio.timeout(timeout_seconds):
            with translate_errors():
                while not (response := await self._redis.blpop([f"{KEY_PREFIX}reply:{token}"], 1)):
                    pass
        message: bytes = response[1]
        return message

    async def apply_retention(self, policy: RetentionPolicy) -> None:
        await self._run_script("apply_retention", *policy, *protocol.QUEUE_NAMES)

    async def pop_reports(self, max_count: int) -> list[bytes]:
        with translate_errors():
            return await self._redis.lpop(f"{KEY_PREFIX}reports", max_count) or []

    async def list_worker_engines(self, queue_name: QueueName) -> list[str]:
        workers = await self._run_script("list_workers", queue_name)
        return [worker.decode().split()[0] for worker in workers]

    async def claim_jobs(self, queue_name: QueueName, max_count: int) -> list[Job]:
        if cursor := self._drained_cursors.pop(queue_name, None):
            with translate_errors():
                queue_key = f"{KEY_PREFIX}queue:{queue_name}"
                await self._redis.xread({queue_key: cursor}, 1, _BLOCK_TIMEOUT_MS)
        arguments = queue_name, self._consumer, max_count
        cursor, entries = await self._run_script("claim_jobs", *arguments)
        self._drained_cursors[queue_name] = cursor
        return [job for entry in entries if (job := await self._load_job(*entry))]

    async def commit_jobs(
        self, queue_name: QueueName, completed_jobs: Sequence[CompletedJob]
    ) -> None:
        arguments: list[object] = []
        for job, message, report in completed_jobs:
            seq = "" if job.seq is None else job.seq
            # redis-py sends a memoryview as it is, and copies bytes into one large buffer.
            data = memoryview(message)
            arguments += job.entry_id, job.owner_id, seq, job.accepted_at, data, report
        await self._run_script("commit_jobs", queue_name, *arguments)

    async def send_heartbeat(
        self, queue_name: QueueName, engine_name: str, entry_ids: Sequence[bytes]
    ) -> None:
        worker = f"{engine_name} {self._consumer}"
        await self._run_script("send_heartbeat", queue_name, self._consumer, worker, *entry_ids)

    async def unregister_worker(self, queue_name: QueueName, engine_name: str) -> None:
        worker = f"{engine_name} {self._consumer}"
        with translate_errors():
            await self._redis.zrem(f"{KEY_PREFIX}workers:{queue_name}", worker)

    async def _load_job(
        self, entry_id: bytes, delivery_count: int, packed: bytes, etag: bytes
    ) -> Job | None:
        owner_id, seq, config, accepted_at, payload, *_ = msgpack.unpackb(packed, raw=True)
        if seq is False:
            seq = None
        elif (config := await self._load_job_config(owner_id, config, etag)) is None:
            return None  # The stream was deleted after the job was claimed.
        return Job(entry_id, owner_id.decode(), seq, config, payload, accepted_at, delivery_count)

    async def _load_job_config(self, uid: bytes, version: int, etag: bytes) -> bytes | None:
        # After a rollback, `version` can name another config, but `etag` has changed.
        cache_key = uid, version, etag
        if (config := self._job_configs.get(cache_key)) is None:
            with translate_errors():
                config = await self._redis.hget(f"{KEY_PREFIX}setups:{uid.decode()}", version)
            if config is not None:
                self._job_configs[cache_key] = config
        return config

    async def _run_script(self, name: str, *arguments: Any) -> Any:
        with translate_errors():
            return await self._scripts[name](args=arguments)
