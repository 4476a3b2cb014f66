"""A thread pool whose calls can time out."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_JOIN_TIMEOUT_SECONDS = 1


class TimeoutThreadPool:
    """Python cannot stop a thread, so one whose call times out is abandoned and replaced."""

    def __init__(self, thread_count: int, thread_name: str) -> None:
        self._thread_name = thread_name
        self._pending_calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        # Whichever pops a future from here completes it: the call's thread, or `expire_calls`.
        self._running_calls: dict[Future[Any], tuple[float, threading.Thread]] = {}
        self._abandoned_threads: list[threading.Thread] = []
        self._threads = {self._start_thread() for _ in range(thread_count)}

    def count_hung_threads(self) -> int:
        """Return the number of abandoned threads that are still running."""
        self._abandoned_threads = [t for t in self._abandoned_threads if t.is_alive()]
        return len(self._abandoned_threads)

    def count_pending_calls(self) -> int:
        """Return the number of calls that are waiting for a thread."""
        return self._pending_calls.qsize()

    def submit(self, call: Callable[[], T]) -> Future[T]:
        self._pending_calls.put((call, future := Future[T]()))
        return future

    def expire_calls(self, timeout_seconds: float) -> None:
        """Fail calls running for over `timeout_seconds` with TimeoutError; replace the threads."""
        for future, (start_time, thread) in self._running_calls.copy().items():
            is_expired = time.monotonic() - start_time > timeout_seconds
            if is_expired and self._running_calls.pop(future, None) is not None:
                self._threads.remove(thread)
                self._threads.add(self._start_thread())
                self._abandoned_threads.append(thread)
                future.set_exception(TimeoutError())

    def close(self) -> None:
        for _ in self._threads:
            self._pending_calls.put(None)
        # A thread that is inside a native library when Python exits can abort the process.
        deadline = time.monotonic() + _JOIN_TIMEOUT_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _start_thread(self) -> threading.Thread:
        thread = threading.Thread(target=self._run_calls, name=self._thread_name, daemon=True)
        thread.start()
        return thread

    def _run_calls(self) -> None:
        for call, future in iter(self._pending_calls.get, None):
            if not future.set_running_or_notify_cancel():
                continue
            self._running_calls[future] = time.monotonic(), threading.current_thread()
            try:
                complete_future = partial(future.set_result, call())
            except BaseException as error:
                complete_future = partial(future.set_exception, error)
            if self._running_calls.pop(future, None) is None:
                return
            complete_future()
