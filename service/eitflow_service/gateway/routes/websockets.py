"""A stream's two websockets: one receives frames, and the other sends results."""

import asyncio
import time
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from eitflow import EitflowError, InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas import wire
from eitflow_service.errors import ErrorDetails
from eitflow_service.gateway.access_control import SUBPROTOCOL
from eitflow_service.gateway.gateway import Gateway, get_gateway
from eitflow_service.gateway.image_throttle import ImageThrottle
from eitflow_service.gateway.producers import Producer
from eitflow_service.gateway.routes.streams import StreamId, build_ack
from eitflow_service.gateway.schemas import MAX_SEQ, FrameRequest, SubscriptionQuery
from eitflow_service.gateway.serialization import decode_body
from eitflow_service.gateway.subscriptions import Delivery, Subscriber

router = APIRouter(prefix="/v1/streams")

MAX_BUFFERED_FRAMES = 64
STREAM_ENDED_CLOSE_CODE = 4404
# uvicorn raises RuntimeError for a send on a websocket that it has closed itself.
_DISCONNECT_ERRORS = (WebSocketDisconnect, RuntimeError)


class _ReceivedFrame(NamedTuple):
    frame: FrameRequest | InputError | None
    """None for a heartbeat."""
    seq: int | None
    is_msgpack: bool
    received_at: float


_FrameBuffer = asyncio.Queue[_ReceivedFrame | None]
"""None marks the end of the connection."""


@router.websocket("/{id}/frames")
async def handle_producer(
    socket: WebSocket, id: StreamId, producer: str | None = None, revision: int | None = None
) -> None:
    gateway = get_gateway(socket)
    await gateway.streams.get_snapshot(id)
    await _accept_connection(socket)
    buffer = _FrameBuffer(MAX_BUFFERED_FRAMES)
    lease = gateway.leases.hold_anonymous_lease(id) if producer is None else nullcontext()
    async with lease, asyncio.TaskGroup() as tasks:
        tasks.create_task(_receive_frames(socket, buffer))
        tasks.create_task(_process_frames(socket, id, Producer(producer, revision), buffer))


@router.websocket("/{id}/results")
async def handle_subscriber(socket: WebSocket, id: StreamId) -> None:
    gateway = get_gateway(socket)
    query = parse_model(SubscriptionQuery, dict(socket.query_params))
    stream = await gateway.streams.get_snapshot(id)
    with gateway.subscriptions.add_subscriber(stream, query.after, query.accepted) as subscriber:
        await _accept_connection(socket)
        send = partial(_send_delivery, socket, query.format == "json")
        throttle = ImageThrottle(send, is_enabled=query.images == "on_request")
        async with asyncio.TaskGroup() as tasks:
            send_task = tasks.create_task(_send_results(socket, subscriber, throttle))
            with suppress(*_DISCONNECT_ERRORS):
                while (await socket.receive())["type"] == "websocket.receive":
                    await throttle.request_images()
            send_task.cancel()


async def _accept_connection(socket: WebSocket) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


async def _receive_frames(socket: WebSocket, buffer: _FrameBuffer) -> None:
    while (event := await socket.receive())["type"] == "websocket.receive":
        data = event["text"] if event.get("bytes") is None else event["bytes"]
        await buffer.put(_parse_frame(data))
    await buffer.put(None)


def _parse_frame(data: str | bytes) -> _ReceivedFrame:
    received_at, is_msgpack, body = time.perf_counter(), isinstance(data, bytes), {}
    try:
        body = decode_body(data, is_msgpack=is_msgpack)
        if body.keys() == {"heartbeat"}:
            return _ReceivedFrame(None, None, is_msgpack, received_at)
        frame = parse_model(FrameRequest, body)
    except InputError as error:
        seq = body.get("seq")
        is_valid_seq = type(seq) is int and 0 <= seq <= MAX_SEQ
        return _ReceivedFrame(error, seq if is_valid_seq else None, is_msgpack, received_at)
    return _ReceivedFrame(frame, frame.seq, is_msgpack, received_at)


async def _process_frames(
    socket: WebSocket, id: str, producer: Producer, buffer: _FrameBuffer
) -> None:
    """Submit the buffered frames in batches, one per round trip to the broker, and reply to each.

    Frames that were received before a disconnect are still submitted.
    """
    gateway, is_connected = get_gateway(socket), True
    while True:
        items = [await buffer.get(), *(buffer.get_nowait() for _ in range(buffer.qsize()))]
        if batch := [item for item in items if item is not None]:
            replies = await _submit_batch(gateway, id, producer, batch)
            is_connected = is_connected and await _send_replies(socket, batch, replies)
        if items[-1] is None:
            return


async def _submit_batch(
    gateway: Gateway, id: str, producer: Producer, batch: list[_ReceivedFrame]
) -> list[dict[str, Any]]:
    """Return the reply to each message of `batch`."""
    valid_frames = [item.frame for item in batch if isinstance(item.frame, FrameRequest)]
    results = iter(await gateway.submit_frames(id, valid_frames, batch[0].received_at, producer))
    replies = []
    for frame, seq, *_ in batch:
        if frame is None:
            replies.append(await _answer_heartbeat(gateway, id, producer))
            continue
        result = frame if isinstance(frame, InputError) else next(results)
        if isinstance(result, EitflowError):
            header = {"type": "error"} if seq is None else {"type": "error", "seq": seq}
            replies.append({**header, **gateway.record_rejection(result).to_message()})
        else:
            replies.append(build_ack(result))
    return replies


async def _answer_heartbeat(gateway: Gateway, id: str, producer: Producer) -> dict[str, Any]:
    try:
        await gateway.leases.renew_lease(id, producer)
        return {"type": "heartbeat", "next_seq": (await gateway.streams.get_snapshot(id)).next_seq}
    except EitflowError as error:
        return {"type": "error", **ErrorDetails.from_exception(error).to_message()}


async def _send_replies(
    socket: WebSocket, batch: list[_ReceivedFrame], replies: list[dict[str, Any]]
) -> bool:
    """Send each reply in its frame's format. Return whether the producer is still connected."""
    try:
        for item, reply in zip(batch, replies, strict=True):
            if item.is_msgpack:
                await socket.send_bytes(wire.to_msgpack(reply))
            else:
                await socket.send_text(wire.to_json(reply).decode())
    except _DISCONNECT_ERRORS:
        return False
    return True


async def _send_results(socket: WebSocket, subscriber: Subscriber, throttle: ImageThrottle) -> None:
    with suppress(*_DISCONNECT_ERRORS):
        async for delivery in get_gateway(socket).subscriptions.iter_deliveries(subscriber):
            await throttle.send_delivery(delivery)
        await socket.close(STREAM_ENDED_CLOSE_CODE, "the stream was deleted or has expired")


async def _send_delivery(socket: WebSocket, as_json: bool, delivery: Delivery) -> None:
    if as_json:
        await socket.send_text(delivery.json)
    else:
        await socket.send_bytes(delivery.msgpack)
