"""Delivering a stream's results to its subscribers.

A subscriber is a cursor that pulls from the broker, so a slow one buffers at most one batch.
Subscribers at the same cursor position share one read and one encoding.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from eitflow.schemas import wire
from eitflow_service.brokers.protocol import Broker, PublishedResult, StreamSnapshot
from eitflow_service.brokers.retry import BrokerRetryContext
from eitflow_service.errors import OverloadedError
from eitflow_service.gateway.cursor import Cursor, create_cursor, rewind_cursor
from eitflow_service.jobs import StreamMetadata
from eitflow_service.metrics import Metrics


@dataclass
class Delivery:
    """One websocket message for subscribers: a result, an error or a gap."""

    cursor: Cursor
    """The subscriber's position after this message."""
    msgpack: bytes
    result: PublishedResult | None = None
    """None for a gap."""

    @cached_property
    def json(self) -> str:
        return wire.to_json(wire.from_msgpack(self.msgpack)).decode()

    @cached_property
    def without_arrays(self) -> "Delivery | None":
        """The result without its top-level arrays, or None for an error or a gap."""
        fields = wire.from_msgpack(self.msgpack)
        if fields["type"] != "result":
            return None
        fields = {key: value for key, value in fields.items() if not isinstance(value, np.ndarray)}
        return Delivery(self.cursor, wire.to_msgpack(fields))


@dataclass(eq=False)
class Subscriber:
    stream: StreamSnapshot
    cursor: Cursor


class SubscriptionManager:
    def __init__(self, broker: Broker, metrics: Metrics, max_subscribers: int) -> None:
        self._broker = broker
        self._metrics = metrics
        self._max_subscribers = max_subscribers
        self._retry_context = BrokerRetryContext("subscriptions")
        self._pending_reads: dict[tuple[str, Cursor], asyncio.Task[list[Delivery] | None]] = {}
        self.subscribers: set[Subscriber] = set()
        metrics.subscribers.set_function(lambda: len(self.subscribers))

    @contextmanager
    def add_subscriber(
        self, stream: StreamSnapshot, after_seq: int | None, accepted_at: float | None = None
    ) -> Iterator[Subscriber]:
        """Subscribe to the results after `after_seq`, or to those of new frames if it is None.

        `accepted_at` is that of the subscriber's last result, from an earlier connection.
        """
        if len(self.subscribers) >= self._max_subscribers:
            raise OverloadedError(
                f"this gateway has reached its limit of {self._max_subscribers} subscribers; "
                "close one, or increase --max-subscribers"
            )
        subscriber = Subscriber(stream, create_cursor(stream, after_seq, accepted_at))
        self.subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            self.subscribers.remove(subscriber)

    async def iter_deliveries(self, subscriber: Subscriber) -> AsyncIterator[Delivery]:
        """Yield until the stream is deleted. A delivery counts as sent when iteration resumes."""
        stream = subscriber.stream
        model = StreamMetadata.unpack(stream.metadata).model
        delivery_seconds = self._metrics.stage_seconds.labels("delivery", model)
        end_to_end_seconds = self._metrics.end_to_end_seconds.labels(model)
        while (batch := await self._read_shared(stream, subscriber.cursor)) is not None:
            for delivery in batch:
                yield delivery
                if (result := delivery.result) is None:
                    missed_count = abs(delivery.cursor.seq - subscriber.cursor.seq)
                    self._metrics.missed_results.inc(missed_count)
                elif result.seq >= stream.next_result_seq:  # Replayed results are not latency.
                    now = time.time()
                    delivery_seconds.observe(max(now - result.finished_at, 0))
                    end_to_end_seconds.observe(max(now - result.accepted_at, 0))
                subscriber.cursor = delivery.cursor

    async def _read_shared(self, stream: StreamSnapshot, cursor: Cursor) -> list[Delivery] | None:
        key = stream.uid, cursor
        if key not in self._pending_reads:
            self._pending_reads[key] = asyncio.create_task(self._read_or_retry(stream, cursor))
        return await asyncio.shield(self._pending_reads[key])

    async def _read_or_retry(self, stream: StreamSnapshot, cursor: Cursor) -> list[Delivery] | None:
        try:
            async with self._retry_context:
                return await self._read_batch(stream, cursor)
            return []
        finally:
            del self._pending_reads[stream.uid, cursor]

    async def _read_batch(self, stream: StreamSnapshot, cursor: Cursor) -> list[Delivery] | None:
        """Return the next deliveries, or None if the stream was deleted."""
        results = await self._broker.read_results(stream.uid, cursor.seq)
        batch = [_create_delivery(result) for result in results]
        if results and results[0].seq > cursor.seq + 1:
            return [_report_expiry(cursor, results[0].seq), *batch]
        if results and results[0].previous_accepted_at <= cursor.accepted_at:
            return batch
        current = await self._broker.get_stream(stream.id)
        if current is None or current.uid != stream.uid:
            return None
        if current.first_retained_seq > cursor.seq + 1:
            return [_report_expiry(cursor, current.first_retained_seq)]
        if results or cursor.is_lost_in(current):
            return [_report_rollback(cursor, await rewind_cursor(self._broker, current, cursor))]
        return []


def _create_delivery(result: PublishedResult) -> Delivery:
    return Delivery(Cursor(result.seq, result.accepted_at), result.message, result)


def _report_expiry(cursor: Cursor, first_retained_seq: int) -> Delivery:
    first, last = cursor.seq + 1, first_retained_seq - 1
    detail = (
        f"results {first} to {last} have expired; "
        "read them sooner, or increase --keep-results-mb or --keep-results-seconds"
    )
    gap = {"type": "gap", "first": first, "last": last, "detail": detail}
    return Delivery(Cursor(last, inf), wire.to_msgpack(gap))


def _report_rollback(cursor: Cursor, rewound: Cursor) -> Delivery:
    first, last = min(rewound.seq + 1, cursor.seq), cursor.seq
    detail = (
        f"Redis has lost frames {first} to {last}, and later frames reuse their seqs; "
        "set appendonly yes and appendfsync always to prevent this"
    )
    gap = {"type": "gap", "first": first, "last": last, "rollback": True, "detail": detail}
    return Delivery(rewound, wire.to_msgpack(gap))
