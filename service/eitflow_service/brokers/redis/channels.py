"""Channels as Redis streams. Unlike a list, a stream exists while it is empty."""

import asyncio
from collections.abc import Sequence
from typing import Any

from eitflow_service.brokers.channels import (
    CHANNEL_CAPACITY,
    CHANNEL_LEASE_SECONDS,
    CHANNEL_POLL_SECONDS,
    ChannelClosedError,
)
from eitflow_service.brokers.redis.errors import translate_errors


class RedisChannelStore:
    def __init__(self, redis: Any, key_prefix: str) -> None:
        self._redis = redis
        self._key_prefix = key_prefix

    async def open_channel(self, id: str) -> None:
        key, transaction = self._key_prefix + id, self._redis.pipeline()
        transaction.xadd(key, {"data": b""}, maxlen=0, approximate=False)
        with translate_errors():
            await transaction.expire(key, CHANNEL_LEASE_SECONDS).execute()

    async def renew_channel(self, id: str) -> None:
        with translate_errors():
            if not await self._redis.expire(self._key_prefix + id, CHANNEL_LEASE_SECONDS):
                raise ChannelClosedError

    async def close_channel(self, id: str) -> None:
        with translate_errors():
            await self._redis.unlink(self._key_prefix + id)

    async def write_chunk(self, id: str, chunk: bytes) -> None:
        key = self._key_prefix + id
        with translate_errors():
            while await self._redis.xlen(key) >= CHANNEL_CAPACITY:
                await asyncio.sleep(CHANNEL_POLL_SECONDS)
            if not await self._redis.xadd(key, {"data": chunk}, nomkstream=True):
                raise ChannelClosedError

    async def read_chunks(self, id: str) -> Sequence[bytes]:
        key, transaction = self._key_prefix + id, self._redis.pipeline()
        transaction.exists(key).xrange(key).xtrim(key, maxlen=0, approximate=False)
        with translate_errors():
            exists, entries, _ = await transaction.execute()
        if not exists:
            raise ChannelClosedError
        return [fields[b"data"] for _, fields in entries]
