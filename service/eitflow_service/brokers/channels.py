"""Channels: bounded FIFO queues of bytes between a gateway and a worker.

They carry what is too large for a job or its response, in chunks that do not stall the broker.
A channel has one writer and one reader. It is deleted unless its lease is renewed in time.
"""

import asyncio
import math
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from cachetools import TTLCache

CHANNEL_CAPACITY = 16
"""In chunks."""
CHANNEL_LEASE_SECONDS = 30
CHANNEL_POLL_SECONDS = 0.03


class ChannelClosedError(Exception):
    """The channel was closed, or its lease has expired."""


class ChannelStore(Protocol):
    """`renew_channel`, `write_chunk` and `read_chunks` raise ChannelClosedError."""

    async def open_channel(self, id: str) -> None:
        """Create the channel `id`, with a lease of CHANNEL_LEASE_SECONDS."""

    async def renew_channel(self, id: str) -> None:
        """Restart the lease."""

    async def close_channel(self, id: str) -> None:
        """Delete the channel and its unread chunks."""

    async def write_chunk(self, id: str, chunk: bytes) -> None:
        """Append `chunk`, blocking while the channel holds CHANNEL_CAPACITY chunks."""

    async def read_chunks(self, id: str) -> Sequence[bytes]:
        """Remove and return the unread chunks, without blocking."""


class MemoryChannelStore:
    def __init__(self) -> None:
        self._channels = TTLCache[str, deque[bytes]](math.inf, CHANNEL_LEASE_SECONDS)

    async def open_channel(self, id: str) -> None:
        self._channels[id] = deque()

    async def renew_channel(self, id: str) -> None:
        self._channels[id] = self._get_chunks(id)

    async def close_channel(self, id: str) -> None:
        self._channels.pop(id, None)

    async def write_chunk(self, id: str, chunk: bytes) -> None:
        while len(chunks := self._get_chunks(id)) >= CHANNEL_CAPACITY:
            await asyncio.sleep(CHANNEL_POLL_SECONDS)
        chunks.append(chunk)

    async def read_chunks(self, id: str) -> Sequence[bytes]:
        chunks = self._get_chunks(id)
        return [chunks.popleft() for _ in range(len(chunks))]

    def _get_chunks(self, id: str) -> deque[bytes]:
        if (chunks := self._channels.get(id)) is None:
            raise ChannelClosedError
        return chunks
