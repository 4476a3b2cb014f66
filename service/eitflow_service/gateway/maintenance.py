"""A gateway's periodic tasks: applying the retention policy and updating the metrics."""

import asyncio
from collections.abc import Sequence

from eitflow_service import logs
from eitflow_service.brokers.protocol import Broker, RetentionPolicy
from eitflow_service.brokers.retry import BrokerRetryContext
from eitflow_service.errors import ServiceUnavailableError
from eitflow_service.jobs import JobReport
from eitflow_service.metrics import Metrics
from eitflow_service.settings import MEGABYTE, ServeSettings

MAINTENANCE_INTERVAL_SECONDS = 0.25
MIN_RESULT_AGE_SECONDS = 1
REPORT_BATCH_SIZE = 64


def compute_fair_quota(sizes: Sequence[int], capacity: int) -> int:
    """Return the max-min fair quota: the largest cap on `sizes` whose total fits `capacity`."""
    for index, size in enumerate(sorted(sizes)):
        if size > (quota := capacity // (len(sizes) - index)):
            return quota
        capacity -= size
    return capacity + max(sizes, default=0)


class MaintenanceLoop:
    def __init__(self, settings: ServeSettings, broker: Broker, metrics: Metrics) -> None:
        self._settings = settings
        self._broker = broker
        self._metrics = metrics
        self._is_durable: bool | None = None
        metrics.backlog_limit.set(settings.max_backlog)

    async def run(self) -> None:
        retry_context = BrokerRetryContext("maintenance")
        while True:
            async with retry_context:
                await self.run_once()
                await asyncio.sleep(MAINTENANCE_INTERVAL_SECONDS)

    async def run_once(self) -> None:
        try:
            await self.check_durability()
            await self._apply_retention()
            await self._record_reports()
            self._metrics.set_worker_counts(await self._broker.list_worker_engines("live"))
        except ServiceUnavailableError:
            self._is_durable = None  # The broker may restart with different settings.
            self._metrics.set_worker_counts([])
            raise

    async def check_durability(self) -> bool:
        """Return whether the broker is durable. The value is cached until the next outage."""
        if self._is_durable is None:
            self._is_durable = is_durable = await self._broker.is_durable()
            self._metrics.broker_info.clear()
            self._metrics.broker_info.labels(self._broker.name, str(is_durable).lower()).set(1)
            if self._settings.redis and not is_durable:
                logs.warning(
                    "a crash of this Redis could lose accepted frames",
                    remedy="set appendonly yes, appendfsync always, maxmemory-policy noeviction",
                )
        return self._is_durable

    async def _apply_retention(self) -> None:
        streams = await self._broker.list_streams()
        sizes = [stream.retained_bytes for stream in streams]
        capacity = int(self._settings.keep_results_mb * MEGABYTE)
        # A broker that is full of old results would refuse every frame until they expire.
        if (free_bytes := await self._broker.get_free_bytes()) is not None:
            capacity = max(min(capacity, sum(sizes) + free_bytes), 0)
        policy = RetentionPolicy(
            max_bytes=compute_fair_quota(sizes, capacity),
            min_age_seconds=MIN_RESULT_AGE_SECONDS,
            max_age_seconds=self._settings.keep_results_seconds,
            idle_timeout_seconds=self._settings.idle_stream_seconds,
            private_timeout_seconds=self._settings.private_stream_seconds,
        )
        await self._broker.apply_retention(policy)
        self._metrics.streams.set(len(streams))
        self._metrics.backlog.set(sum(stream.backlog for stream in streams))
        self._metrics.retained_bytes.set(sum(sizes))

    async def _record_reports(self) -> None:
        while True:
            reports = await self._broker.pop_reports(REPORT_BATCH_SIZE)
            for report in reports:
                self._metrics.record_report(JobReport.unpack(report))
            if len(reports) < REPORT_BATCH_SIZE:
                return
