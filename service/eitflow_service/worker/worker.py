"""`eitflow worker`: a consumer each for live frames, refinements and analyses."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from eitflow.pipeline.catalog import Catalog
from eitflow_service import logs
from eitflow_service.brokers import create_broker
from eitflow_service.brokers.protocol import Broker
from eitflow_service.lifecycle import wait_until
from eitflow_service.settings import ServiceSettings, WorkerSettings
from eitflow_service.worker.analysis.runner import AnalysisRunner
from eitflow_service.worker.consumer import QueueConsumer
from eitflow_service.worker.job_handler import ExecuteFunction
from eitflow_service.worker.refinement_pool import RefinementProcessPool

ExecutorLoader = Callable[[ServiceSettings], tuple[ExecuteFunction, str]]
"""Returns the function that executes live jobs, and the name of its engine."""


def load_executor(settings: ServiceSettings) -> tuple[ExecuteFunction, str]:
    """Load and warm up the models. This is the default `ExecutorLoader`."""
    # Imported lazily, because a gateway on Redis must not load the numerical libraries.
    from eitflow_service.worker.executor import JobExecutor

    executor = JobExecutor(Catalog(settings.models), settings.engine, settings.cache_bytes)
    executor.warm_up()
    return executor.execute_job, executor.engine_name


@asynccontextmanager
async def start_worker(
    broker: Broker,
    settings: ServiceSettings,
    execute: ExecuteFunction,
    engine_name: str,
    drain_seconds: float,
    on_heartbeat: Callable[[], None] = lambda: None,
) -> AsyncIterator[None]:
    """Consume jobs until the block exits, then allow `drain_seconds` for the claimed ones."""
    pool, timeout = RefinementProcessPool(settings), settings.frame_timeout_seconds
    analyses = AnalysisRunner(broker.channels, settings)
    consumers = [
        QueueConsumer(
            broker, "live", execute, settings.threads, engine_name, on_heartbeat, timeout
        ),
        QueueConsumer(broker, "analysis", analyses.execute_job, 1, engine_name),
    ]
    if settings.refiners:
        consumers.append(
            QueueConsumer(broker, "refine", pool.execute_job, settings.refiners, engine_name)
        )
    logs.info("worker started", broker=broker.name, engine=engine_name, threads=settings.threads)
    try:
        async with asyncio.TaskGroup() as tasks:
            consumer_tasks = [tasks.create_task(consumer.run()) for consumer in consumers]
            yield
            for consumer in consumers:
                consumer.stop()
            _, unfinished_tasks = await asyncio.wait(consumer_tasks, timeout=drain_seconds)
            for task in unfinished_tasks:
                task.cancel()
    finally:
        pool.close()
        analyses.close()


async def run_worker(
    settings: WorkerSettings, stop: threading.Event, load: ExecutorLoader = load_executor
) -> None:
    """Run a standalone worker until `stop` is set."""
    broker = create_broker(settings.redis)
    if ready_file := settings.ready_file:
        ready_file.touch()  # An invalid path fails here, instead of inside a task group.
        ready_file.unlink()
    on_heartbeat = ready_file.touch if ready_file else lambda: None
    execute, engine_name = load(settings)
    async with start_worker(
        broker, settings, execute, engine_name, settings.drain_seconds, on_heartbeat
    ):
        await wait_until(stop.is_set)
    await broker.close()
    logs.info("worker stopped")
