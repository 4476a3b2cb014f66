"""The contract of both brokers' channels."""

import asyncio

import pytest

from eitflow_service.brokers import create_broker
from eitflow_service.brokers.channels import CHANNEL_CAPACITY, ChannelClosedError


@pytest.fixture(params=["memory", "redis"])
async def channels(request, redis_server, redis_client):
    broker = create_broker(redis_server.url if request.param == "redis" else None)
    await broker.channels.open_channel("a")
    yield broker.channels
    await broker.close()


async def fill_channel(channels):
    """Return the chunks that fill the channel, and the task that is blocked on one more."""
    chunks = [b"%d" % index for index in range(CHANNEL_CAPACITY)]
    for chunk in chunks:
        await channels.write_chunk("a", chunk)
    writer = asyncio.create_task(channels.write_chunk("a", b"last"))
    await asyncio.wait([writer], timeout=0.1)
    return chunks, writer


async def test_full_channel_blocks_its_writer_until_it_is_read(channels):
    assert await channels.read_chunks("a") == []
    chunks, writer = await fill_channel(channels)
    await channels.renew_channel("a")
    assert await channels.read_chunks("a") == chunks
    await writer
    assert await channels.read_chunks("a") == [b"last"]


async def test_closed_channel_fails_every_call_and_leaves_no_key(channels, redis_client):
    _, writer = await fill_channel(channels)
    assert all(redis_client.ttl(key) > 0 for key in redis_client.scan_iter())
    await channels.close_channel("a")
    for call in (writer, channels.read_chunks("a"), channels.renew_channel("a")):
        with pytest.raises(ChannelClosedError):
            await call
    assert redis_client.keys() == []
