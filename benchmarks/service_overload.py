"""Send twice the worker's capacity, with 50 subscribers of which one does not read.

python -m benchmarks.service_overload --broker redis
"""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack
from typing import Literal

import typer
import uvloop

from benchmarks.service_load import iter_ticks, run_service
from eitflow.schemas import wire
from testing.stub_worker import PROGRAM, make_frame

SUBSCRIBER_COUNT = 50


async def produce_frames(service, rate, seconds):
    """Send like a device, without backoff or retries; return the number of accepted frames."""
    replies, slowest = Counter(), 0.0
    async with service.open_websocket("s/frames") as socket:
        async for tick in iter_ticks(rate, seconds):
            start = time.perf_counter()
            await socket.send(wire.to_msgpack({"voltages": make_frame()}))
            reply = wire.from_msgpack(await socket.recv())
            slowest = max(slowest, time.perf_counter() - start)
            replies[reply.get("status", 202)] += 1
            if (tick + 1) % int(rate * seconds / 10) == 0:
                memory = await asyncio.to_thread(service.measure_megabytes)
                print(f"{(tick + 1) / rate:.0f} s: resident MB {memory}", flush=True)
    print(f"replies by status: {dict(replies)}; the slowest took {1e3 * slowest:.0f} ms")
    assert replies.keys() <= {202, 429}
    return replies[202]


async def consume_results(socket, producer):
    """Check that every accepted frame is reported in order; return the number within gaps."""
    expected = missed = 0
    while not producer.done() or expected < producer.result():
        message = wire.from_msgpack(await socket.recv())
        first, last = (message.get(end, message.get("seq")) for end in ("first", "last"))
        assert first == expected
        missed += last - first + 1 if message["type"] == "gap" else 0
        expected = last + 1
    return missed


async def run_overload(service, rate, seconds):
    async with AsyncExitStack() as stack:
        stalled, *readers = [
            await stack.enter_async_context(service.open_websocket("s/results"))
            for _ in range(SUBSCRIBER_COUNT)
        ]
        producer = asyncio.create_task(produce_frames(service, rate, seconds))
        missed = await asyncio.gather(*(consume_results(socket, producer) for socket in readers))
        print(f"the {len(readers)} readers missed {sum(missed)} results")
        print(f"the stalled subscriber missed {await consume_results(stalled, producer)} results")


def main(broker: Literal["memory", "redis"] = "redis", seconds: float = 600, capacity: float = 25):
    """The stub worker sleeps to limit its frames/s to `capacity`; results have `star`'s size."""
    worker = {"threads": 1, "stub_delay_seconds": 1 / capacity, "stub_image_count": 4}
    with run_service(broker, program=PROGRAM, **worker) as service:
        service.put_stream("s", model="star")
        uvloop.run(run_overload(service, 2 * capacity, seconds))


if __name__ == "__main__":
    typer.run(main)
