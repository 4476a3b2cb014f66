"""`eitflow serve`: a gateway, with an in-process worker if no Redis is configured."""

import asyncio
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from functools import partial

import uvicorn

from eitflow.pipeline.catalog import Catalog
from eitflow_service import lifecycle, logs
from eitflow_service.brokers import create_broker
from eitflow_service.gateway.app import create_app
from eitflow_service.gateway.gateway import Gateway
from eitflow_service.settings import ServeSettings
from eitflow_service.worker.worker import ExecutorLoader, load_executor, start_worker


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Install no signal handlers: `serve` drains the gateway, then stops this server."""
        yield


async def serve(
    settings: ServeSettings,
    stop: threading.Event,
    on_start: Callable[[str], None] = lambda url: None,
    load: ExecutorLoader = load_executor,
) -> None:
    """Serve until `stop` is set. Call `on_start` with the URL once connections are accepted."""
    async with AsyncExitStack() as stack:
        # Bind first, to fail early if the port is in use. Listening starts after the warm-up.
        listener = stack.enter_context(_bind_socket(settings.host, settings.port))
        broker = create_broker(settings.redis)
        stack.push_async_callback(broker.close)
        gateway = Gateway(settings, Catalog(settings.models), broker)
        server = _Server(_build_uvicorn_config(gateway))
        if settings.redis is None:
            # The worker needs no drain time, because `gateway.drain` waits for its jobs.
            await stack.enter_async_context(
                start_worker(broker, settings, *load(settings), drain_seconds=0)
            )
        async with asyncio.TaskGroup() as tasks:
            background_tasks = [tasks.create_task(gateway.maintenance.run())]
            if recorder := gateway.recorder:
                background_tasks.append(tasks.create_task(recorder.directory.sync_periodically()))
            tasks.create_task(server.serve([listener]))
            await lifecycle.wait_until(lambda: server.started)
            logs.info("serving", url=(url := _format_url(listener)), broker=broker.name)
            on_start(url)
            await lifecycle.wait_until(stop.is_set)
            await gateway.drain()
            server.should_exit = True
            for task in background_tasks:
                task.cancel()
    logs.info("stopped")


@contextmanager
def serve_in_background(
    settings: ServeSettings, load: ExecutorLoader = load_executor
) -> Iterator[str]:
    """Run the service in a thread until the block exits, and yield its URL."""
    logs.configure(settings.log_level)
    stop, url = threading.Event(), Future[str]()
    main = partial(serve, settings, on_start=url.set_result, load=load)
    with ThreadPoolExecutor(1, "eitflow-service") as executor:
        service = executor.submit(lifecycle.run_event_loop, main, stop)
        try:
            service.add_done_callback(lambda _: url.cancel())
            yield url.result()
        finally:
            stop.set()
            service.result()


def _build_uvicorn_config(gateway: Gateway) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(gateway),
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=gateway.settings.max_body_bytes,
        ws_per_message_deflate=False,  # Compression cuts the frame rate by 75%.
        ws_ping_timeout=None,  # Keep paused subscribers connected; TCP detects dead peers.
        timeout_graceful_shutdown=1,
    )


def _bind_socket(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    if sys.platform != "win32":  # There, this option would allow binding a port that is in use.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise OSError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port or --host"
        ) from None
    return listener


def _format_url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
