"""Running claimed jobs in threads, and collecting their results in batches."""

import asyncio
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from eitflow_service.brokers.protocol import CompletedJob, Job
from eitflow_service.errors import ApiError
from eitflow_service.worker.job_handler import ExecuteFunction, handle_job, handle_timeout
from eitflow_service.worker.thread_pool import TimeoutThreadPool

PREFETCH_SECONDS = 0.02
"""The amount of work to claim in advance for each thread, so that none waits for the broker."""
MAX_PREFETCH_COUNT = 64
MAX_HUNG_THREADS = 8
"""With more hung threads than this the worker exits, as only a restart frees them."""
TIMEOUT_CHECK_INTERVAL_SECONDS = 0.3


class JobRunner:
    """Call its methods from the event loop in which it was created."""

    def __init__(
        self, execute: ExecuteFunction, thread_count: int, thread_name: str, timeout_seconds: float
    ) -> None:
        self._execute = execute
        self._thread_count = thread_count
        self._timeout_seconds = timeout_seconds
        self._thread_pool = TimeoutThreadPool(thread_count, thread_name)
        self._jobs_by_future: dict[Future[tuple[CompletedJob, float]], Job] = {}
        self._loop = asyncio.get_running_loop()
        self._completion_event = asyncio.Event()
        # An exponential moving average. Its initial value disables prefetching.
        self._mean_job_seconds = 2 * PREFETCH_SECONDS * thread_count

    @property
    def window_size(self) -> int:
        """The number of claimed jobs that keeps every thread busy."""
        prefetch_count = PREFETCH_SECONDS * self._thread_count / self._mean_job_seconds
        return self._thread_count + int(min(prefetch_count, MAX_PREFETCH_COUNT))

    def start_job(self, job: Job) -> None:
        future = self._thread_pool.submit(partial(self._time_job, job))
        self._jobs_by_future[future] = job
        future.add_done_callback(self._notify_completion)

    async def collect_batch(self) -> list[CompletedJob]:
        """Wait for a job to complete, and return the completed ones in the order of their start.

        While jobs wait for a thread, this also waits for half of those, because a commit's round
        trip and disk sync cost the same for any number of results.
        """
        batch: list[CompletedJob] = []
        while not batch:
            await self._completion_event.wait()
            if waiting_count := self._thread_pool.count_pending_calls():
                backlog_seconds = waiting_count * self._mean_job_seconds / self._thread_count
                await asyncio.sleep(min(backlog_seconds, PREFETCH_SECONDS) / 2)
            self._completion_event.clear()
            batch = [self._pop_job(future) for future in [*self._jobs_by_future] if future.done()]
        return batch

    async def enforce_timeouts(self) -> None:
        """Fail the jobs that exceed the timeout. Raise ApiError once too many threads are hung."""
        while (hung_count := self._thread_pool.count_hung_threads()) <= MAX_HUNG_THREADS:
            self._thread_pool.expire_calls(self._timeout_seconds)
            await asyncio.sleep(TIMEOUT_CHECK_INTERVAL_SECONDS)
        raise ApiError(
            f"{hung_count} threads are hung (maximum {MAX_HUNG_THREADS}); restart the worker"
        )

    def close(self) -> None:
        """Cancel the jobs that have not started, and stop the threads."""
        for future in self._jobs_by_future:
            future.cancel()
        self._thread_pool.close()

    def _time_job(self, job: Job) -> tuple[CompletedJob, float]:
        start_time = time.perf_counter()
        return handle_job(self._execute, job), time.perf_counter() - start_time

    def _notify_completion(self, _future: object) -> None:
        """Wake the event loop from a job's thread, at most once for each batch."""
        if not self._completion_event.is_set():
            with suppress(RuntimeError):  # A job can outlive the event loop.
                self._loop.call_soon_threadsafe(self._completion_event.set)

    def _pop_job(self, future: Future[tuple[CompletedJob, float]]) -> CompletedJob:
        job = self._jobs_by_future.pop(future)
        try:
            completed_job, seconds = future.result()
        except TimeoutError:
            return handle_timeout(job, self._timeout_seconds)
        self._mean_job_seconds += 0.2 * (seconds - self._mean_job_seconds)
        return completed_job
