"""Consuming one queue: claiming its jobs, running them in threads, and committing the results."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress

from eitflow_service.brokers.protocol import Broker, Job, QueueName
from eitflow_service.brokers.retry import BrokerRetryContext
from eitflow_service.errors import ServiceUnavailableError
from eitflow_service.worker.job_handler import ExecuteFunction
from eitflow_service.worker.job_runner import JobRunner

HEARTBEAT_INTERVAL_SECONDS = 0.3


class QueueConsumer:
    def __init__(
        self,
        broker: Broker,
        queue_name: QueueName,
        execute: ExecuteFunction,
        thread_count: int,
        engine_name: str,
        on_heartbeat: Callable[[], None] = lambda: None,
        timeout_seconds: float = math.inf,
    ) -> None:
        self._broker = broker
        self._queue_name: QueueName = queue_name
        self._engine_name = engine_name
        self._on_heartbeat = on_heartbeat
        self._retry_context = BrokerRetryContext(f"{queue_name} consumer")
        self._runner = JobRunner(execute, thread_count, f"eitflow-{queue_name}", timeout_seconds)
        self._claimed_jobs: list[Job] = []
        self._commit_event = asyncio.Event()
        self._is_stopping = False

    async def run(self) -> None:
        """Consume jobs until `stop` is called and every claimed job is committed."""
        loops = self._send_heartbeats, self._commit_jobs, self._runner.enforce_timeouts
        try:
            async with asyncio.TaskGroup() as tasks:
                background_tasks = [tasks.create_task(loop()) for loop in loops]
                await self._claim_jobs()
                await self._wait_for_commits(max_claimed=0)
                for task in background_tasks:
                    task.cancel()
            with suppress(ServiceUnavailableError):
                await self._broker.unregister_worker(self._queue_name, self._engine_name)
        finally:
            self._runner.close()

    def stop(self) -> None:
        self._is_stopping = True

    async def _claim_jobs(self) -> None:
        while not self._is_stopping:
            if (capacity := self._runner.window_size - len(self._claimed_jobs)) <= 0:
                await self._wait_for_commits(max_claimed=len(self._claimed_jobs) - 1)
                continue
            async with self._retry_context:
                for job in await self._broker.claim_jobs(self._queue_name, capacity):
                    self._claimed_jobs.append(job)
                    if job.delivery_count == 1:
                        self._runner.start_job(job)
                    else:
                        await self._run_job_in_isolation(job)

    async def _run_job_in_isolation(self, job: Job) -> None:
        """Run a redelivered job alone: it may have crashed its last worker, and may crash this."""
        await self._wait_for_commits(max_claimed=1)
        self._runner.start_job(job)
        await self._wait_for_commits(max_claimed=0)

    async def _commit_jobs(self) -> None:
        while True:
            batch = await self._runner.collect_batch()
            while batch:
                async with self._retry_context:
                    await self._broker.commit_jobs(self._queue_name, batch)
                    while batch:
                        self._claimed_jobs.remove(batch.pop().job)
            self._commit_event.set()

    async def _send_heartbeats(self) -> None:
        while True:
            async with self._retry_context:
                entry_ids = [job.entry_id for job in self._claimed_jobs]
                await self._broker.send_heartbeat(self._queue_name, self._engine_name, entry_ids)
                self._on_heartbeat()
                await asyncio.sleep(HEARTBEAT_INTERVAL_SECONDS)

    async def _wait_for_commits(self, max_claimed: int) -> None:
        while len(self._claimed_jobs) > max_claimed:
            self._commit_event.clear()
            await self._commit_event.wait()
