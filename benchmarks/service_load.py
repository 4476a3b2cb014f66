"""The service under load, and the websocket load generators that its benchmarks share."""

import asyncio
import itertools
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

import httpx
import numpy as np
from websockets.asyncio.client import connect

from benchmarks.measurement import measure_busy_cores
from eitflow.schemas import wire
from testing.processes import GatewayProcess, ManagedProcess, RedisProcess, WorkerProcess

PEAK_WINDOW_SIZE = 128
"""Frames in flight while the peak rate is measured."""
BROKERS = {"memory": "in process", "redis": "Redis"}
CODECS = {"msgpack": (wire.to_msgpack, wire.from_msgpack), "json": (wire.to_json, wire.from_json)}


@dataclass
class WebsocketEndpoint:
    """The part of a service that a load generator needs. It can be sent to another process."""

    ws_url: str

    def open_websocket(self, path, **options):
        url = f"{self.ws_url}/v1/streams/{path}"
        return connect(url, max_size=None, ping_interval=None, open_timeout=None, **options)


@dataclass
class ServiceUnderLoad(WebsocketEndpoint):
    gateway: GatewayProcess
    processes: list[ManagedProcess]
    ready_seconds: float
    http: httpx.Client

    def measure_megabytes(self):
        """Return the resident memory of each process, including its children, by role."""
        table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
        rows = [[int(cell) for cell in line.split()] for line in table.splitlines()]
        return {
            type(child).__name__.removesuffix("Process").lower(): round(
                sum(rss for *pids, rss in rows if child.process.pid in pids) / 1024
            )
            for child in self.processes
        }

    def wait_until_idle(self, timeout_seconds):
        """Wait until the CPU is idle, because a ready service is still warming up other models."""
        deadline = time.monotonic() + timeout_seconds
        while time.monotonic() < deadline and measure_busy_cores(0.25) > 0.2:
            pass

    def put_stream(self, stream_id, **body):
        url = f"{self.gateway.url}/v1/streams/{stream_id}"
        self.http.put(url, content=wire.to_json(body)).raise_for_status()

    @contextmanager
    def open_streams(self, count, **body):
        """Create `count` streams from `body`, yield their IDs, and delete them on exit."""
        stream_ids = [uuid.uuid4().hex for _ in range(count)]
        for stream_id in stream_ids:
            self.put_stream(stream_id, **body)
        yield stream_ids
        for stream_id in stream_ids:
            self.http.delete(f"{self.gateway.url}/v1/streams/{stream_id}").raise_for_status()

    def warm_up(self, body, frames):
        """Image two of `frames` on a stream created from `body`, which builds a Gaussian model."""
        with self.open_streams(1, **body) as stream_ids:
            asyncio.run(send_frames(self, *stream_ids, frames, window=1, max_frames=2))

    def post_request(self, path, format, body):
        encode, decode = CODECS[format]
        headers = dict.fromkeys(("content-type", "accept"), f"application/{format}")
        response = self.http.post(self.gateway.url + path, content=encode(body), headers=headers)
        return decode(response.raise_for_status().content)


@contextmanager
def run_service(broker, **settings):
    """Start a gateway, and Redis and a worker if `broker` is "redis"; `settings` go to both."""
    with ExitStack() as stack:
        servers = []
        if broker == "redis":
            directory = stack.enter_context(tempfile.TemporaryDirectory())
            servers.append(stack.enter_context(RedisProcess(directory)))
            settings["redis"] = servers[0].url
        processes = [GatewayProcess(**settings), *(WorkerProcess(**settings) for _ in servers)]
        start = time.perf_counter()
        for process in processes:
            process.spawn()
            stack.push(process)
        for process in processes[1:]:
            process.wait_for(process.is_up)
        processes[0].wait_until_ready()
        seconds = time.perf_counter() - start
        gateway, http = processes[0], stack.enter_context(httpx.Client(timeout=None))
        yield ServiceUnderLoad(gateway.ws_url, gateway, processes + servers, seconds, http)


async def iter_ticks(rate, seconds):
    """Yield `rate` consecutive integers per second, for `seconds`."""
    start = time.perf_counter()
    for tick in range(int(rate * seconds)):
        if (wait := start + tick / rate - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
        yield tick


@asynccontextmanager
async def _open_round_trip(service, stream_id, frames, format="msgpack"):
    """Yield a function that sends a frame, and one that returns the next result's latency."""
    frames, (encode, decode) = itertools.cycle(frames), CODECS[format]

    async def send():
        message = encode({"voltages": next(frames), "time": time.perf_counter()})
        await producer.send(message, text=format == "json")

    async def receive():
        result = decode(await subscriber.recv(decode=False))
        latency = time.perf_counter() - result["time"]
        assert result["type"] == "result", result
        assert decode(await producer.recv())["seq"] == result["seq"]
        return latency

    async with (
        service.open_websocket(f"{stream_id}/results?format={format}") as subscriber,
        service.open_websocket(f"{stream_id}/frames", max_queue=None) as producer,
    ):
        yield send, receive


async def send_frames(
    service, stream_id, frames, *, window, seconds=np.inf, max_frames=np.inf, format="msgpack"
):
    """Keep `window` frames in flight until `seconds` or `max_frames`; return the frame count."""
    async with _open_round_trip(service, stream_id, frames, format) as (send, receive):
        start, count = time.perf_counter(), window
        for _ in range(window):
            await send()
        while time.perf_counter() - start < seconds and count < max_frames:
            await receive()
            await send()
            count += 1
        for _ in range(window):
            await receive()
    return count


async def measure_total_rate(service, stream_ids, frames, **limits):
    """Return the frames per second over all `stream_ids`, from connecting to the last result."""
    start = time.perf_counter()
    counts = await asyncio.gather(
        *(send_frames(service, stream_id, frames, **limits) for stream_id in stream_ids)
    )
    return sum(counts) / (time.perf_counter() - start)


async def measure_peak_rate(service, stream_id, frames, seconds, format="msgpack"):
    return await measure_total_rate(
        service, [stream_id], frames, window=PEAK_WINDOW_SIZE, seconds=seconds, format=format
    )


async def measure_latency_ms(service, stream_id, frames, rate, seconds):
    """Return the p50 and p99 from sending a frame to decoding its result, at `rate` frames/s."""
    async with (
        _open_round_trip(service, stream_id, frames) as (send, receive),
        asyncio.TaskGroup() as tasks,
    ):

        async def produce_frames():
            async for _ in iter_ticks(rate, seconds):
                await send()

        tasks.create_task(produce_frames())
        latencies = [await receive() for _ in range(int(rate * seconds))]
    return 1e3 * np.percentile(latencies, [50, 99])
