"""Streaming numbered frames through a service while its processes are killed and restarted."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import httpx
from websockets import WebSocketException
from websockets.asyncio.client import connect

from eitflow.schemas import wire
from testing.processes import GatewayProcess, RedisProcess, WorkerProcess
from testing.stub_worker import PROGRAM, make_frame

BURST_SIZE = 10


@dataclass
class Cluster:
    redis: RedisProcess
    gateways: list[GatewayProcess]
    workers: list[WorkerProcess]


@contextmanager
def start_cluster(directory, program=PROGRAM, record=None, **worker_settings):
    """Run a Redis that persists to `directory`, two gateways, and two workers of `program`."""
    with ExitStack() as stack:
        redis = stack.enter_context(RedisProcess(directory))
        gateways = [
            stack.enter_context(GatewayProcess(redis=redis.url, record=record)) for _ in range(2)
        ]
        workers = [
            stack.enter_context(WorkerProcess(program, redis=redis.url, **worker_settings))
            for _ in range(2)
        ]
        yield Cluster(redis, gateways, workers)


@dataclass
class StreamTraffic:
    """One stream's producer and subscriber. Each fails over to the next gateway on a disconnect."""

    id: str
    gateways: list[GatewayProcess]
    rate: float
    """In frames per second."""
    setup: dict = field(default_factory=lambda: {"model": "star"})
    create_frame: Callable = make_frame
    """Returns the frame of a seq."""
    summarize_result: Callable = lambda message: message.get("echo")
    target_frame_count: float = float("inf")
    """The producer stops once this many frames are accepted."""
    accepted_count: int = 0
    received: list[tuple] = field(default_factory=list)
    """Each message's type, seq and summary."""
    arrival_times: list[float] = field(default_factory=list)

    async def run(self):
        url = f"{self.gateways[0].url}/v1/streams/{self.id}"
        httpx.put(url, json=self.setup).raise_for_status()
        self._producer = asyncio.create_task(
            self._run_with_failover(lambda: "frames", self._send_frames)
        )
        await self._run_with_failover(
            lambda: f"results?after={len(self.received) - 1}", self._receive_results
        )
        await self._producer

    def get_longest_pause(self, start_time, end_time):
        """Return the longest interval between results that ends within the given times."""
        pairs = itertools.pairwise(self.arrival_times)
        return max((b - a for a, b in pairs if start_time < b <= end_time), default=0.0)

    async def _run_with_failover(self, get_path, handle_socket):
        for gateway in itertools.cycle(self.gateways):
            try:
                async with connect(f"{gateway.ws_url}/v1/streams/{self.id}/{get_path()}") as socket:
                    return await handle_socket(socket)
            except (OSError, WebSocketException):
                await asyncio.sleep(0.02)
        return None

    async def _send_frames(self, socket):
        while self.accepted_count < self.target_frame_count:
            rate_limit = asyncio.create_task(asyncio.sleep(BURST_SIZE / self.rate))
            seqs = range(self.accepted_count, self.accepted_count + BURST_SIZE)
            for seq in seqs:
                await socket.send(wire.to_msgpack({"voltages": self.create_frame(seq), "seq": seq}))
            for seq in seqs:
                reply = wire.from_msgpack(await socket.recv())
                assert reply.get("status") in (None, 409, 429, 503), reply
                if reply["type"] == "ack":
                    self.accepted_count = seq + 1
                else:  # The service may have more frames than it acknowledged, never fewer.
                    assert reply.get("expected", seq) >= self.accepted_count, reply
            await rate_limit

    async def _receive_results(self, socket):
        while not self._producer.done() or len(self.received) < self.accepted_count:
            try:
                message = wire.from_msgpack(await asyncio.wait_for(socket.recv(), 0.2))
            except TimeoutError:
                continue
            self.received.append(
                (message["type"], message.get("seq"), self.summarize_result(message))
            )
            self.arrival_times.append(time.monotonic())


async def run_with_kills(
    cluster, streams, kill_count, seed, frames_between_kills, min_frame_count=0
):
    """Run `streams` through `kill_count` kills. Return the process type and time of each kill."""
    async with asyncio.TaskGroup() as tasks:
        for stream in streams:
            tasks.create_task(stream.run())
        kills = await _kill_at_random(cluster, streams, kill_count, seed, frames_between_kills)
        for stream in streams:
            stream.target_frame_count = min_frame_count
    return kills


async def _kill_at_random(cluster, streams, kill_count, seed, frames_between_kills):
    """Kill and restart processes, waiting each time until the streams have recovered."""
    rng, kills = random.Random(seed), []
    processes = {"worker": cluster.workers, "gateway": cluster.gateways, "redis": [cluster.redis]}
    process_types = list(itertools.islice(itertools.cycle(processes), kill_count))
    for process_type in rng.sample(process_types, kill_count):
        frame_count = rng.randint(frames_between_kills // 2, 3 * frames_between_kills // 2)
        await _wait_for_new_results(streams, frame_count)
        process = rng.choice(processes[process_type])
        kills.append((process_type, time.monotonic()))
        process.kill()
        await asyncio.to_thread(process.start)
    await _wait_for_new_results(streams, BURST_SIZE)
    return kills


async def _wait_for_new_results(streams, frame_count):
    """Wait until every stream has the results of `frame_count` frames accepted after this call."""
    target_counts = [stream.accepted_count + frame_count for stream in streams]
    for stream, target_count in zip(streams, target_counts, strict=True):
        while len(stream.received) < target_count:
            await asyncio.sleep(0.01)
