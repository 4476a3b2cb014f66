"""Running a gateway or a worker until it receives a stop request."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine

from uvicorn.loops.auto import auto_loop_factory

POLL_INTERVAL_SECONDS = 0.05

MainFunction = Callable[[threading.Event], Coroutine[None, None, None]]
"""A coroutine function that runs until its argument, the stop event, is set."""


async def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        await asyncio.sleep(POLL_INTERVAL_SECONDS)


def run_event_loop(main: MainFunction, stop: threading.Event) -> None:
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(main(stop))


def run_until_signal(main: MainFunction) -> None:
    """Run `main` until SIGTERM or SIGINT stops it gracefully. A second SIGINT kills it."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    run_event_loop(main, stop)
