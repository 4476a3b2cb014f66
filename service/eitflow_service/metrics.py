"""A gateway's Prometheus metrics. No label contains client input, so cardinality is bounded."""

import collections
from collections.abc import Iterable
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from eitflow_service.errors import ERROR_CODES
from eitflow_service.jobs import JobKind, JobOutcome, JobReport

_DURATION_BUCKETS = (
    *(step * 10.0**power for power in range(-4, 2) for step in (1, 2, 3, 5, 7.5)),
    120,
)
_FRACTION_BUCKETS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


class Metrics:
    def __init__(self, model_names: Iterable[str]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.stage_seconds = self._create_histogram(
            "stage_seconds", "Time in each stage", "stage", "model"
        )
        self.end_to_end_seconds = self._create_histogram(
            "end_to_end_seconds", "Acceptance to delivery", "model"
        )
        self.imh_acceptance = self._create_histogram(
            "imh_acceptance", "IMH acceptance of refinements", "model", buckets=_FRACTION_BUCKETS
        )
        self.accepted_frames = self._create_counter(
            "frames_accepted", "Stream frames accepted", "model"
        )
        self.results = self._create_counter("results", "Jobs finished", "model", "kind", "outcome")
        self.rejections = self._create_counter("refusals", "Requests and frames rejected", "code")
        self.warnings = self._create_counter("warnings", "Warnings in results", "model", "code")
        self.missed_results = self._create_counter(
            "missed_results", "Results that expired before a subscriber read them"
        )
        self.retries = self._create_counter("retries", "Jobs redelivered after a worker failed")
        self.backlog = self._create_gauge("backlog_frames", "Accepted frames with no result yet")
        self.backlog_limit = self._create_gauge("backlog_limit_frames", "The max-backlog setting")
        self.streams = self._create_gauge("streams", "Streams that exist")
        self.retained_bytes = self._create_gauge(
            "kept_results_bytes", "Size of the retained results"
        )
        self.workers = self._create_gauge("workers", "Running workers, by engine", "engine")
        self.subscribers = self._create_gauge("subscribers", "Result websockets on this gateway")
        self.ready = self._create_gauge("ready", "Whether a frame could be processed")
        self.broker_info = self._create_gauge(
            "broker_info", "The broker in use", "broker", "durable"
        )
        self._initialize_series(model_names)

    def record_report(self, report: JobReport) -> None:
        self.results.labels(report.model, report.kind, report.outcome).inc()
        if report.is_retry:
            self.retries.inc()
        for code in report.warning_codes:
            self.warnings.labels(report.model, code).inc()
        if report.acceptance is not None:
            self.imh_acceptance.labels(report.model).observe(report.acceptance)
        # A refinement is one stage: its seconds would dominate the live stages' histograms.
        timing_ms = report.timing_ms
        if report.kind == "refine" and timing_ms:
            timing_ms = {"refinement": sum(timing_ms.values())}
        for stage, milliseconds in timing_ms.items():
            self.stage_seconds.labels(stage, report.model).observe(milliseconds / 1e3)

    def set_worker_counts(self, engine_names: list[str]) -> None:
        self.workers.clear()
        for engine, count in collections.Counter(engine_names).items():
            self.workers.labels(engine).set(count)

    def _initialize_series(self, model_names: Iterable[str]) -> None:
        """Create the series at 0, as Prometheus sees no increase in a series' first sample."""
        for code in ERROR_CODES:
            self.rejections.labels(code)
        for model in model_names:
            self.accepted_frames.labels(model)
            self.imh_acceptance.labels(model)
            for kind, outcome in product(get_args(JobKind), get_args(JobOutcome)):
                self.results.labels(model, kind, outcome)

    def _create_counter(self, name: str, help_text: str, *labels: str) -> Counter:
        return Counter(name, help_text, labels, "eitflow", registry=self.registry)

    def _create_gauge(self, name: str, help_text: str, *labels: str) -> Gauge:
        return Gauge(name, help_text, labels, "eitflow", registry=self.registry)

    def _create_histogram(
        self,
        name: str,
        help_text: str,
        *labels: str,
        buckets: tuple[float, ...] = _DURATION_BUCKETS,
    ) -> Histogram:
        bounds = [round(bound, 6) for bound in buckets]
        return Histogram(name, help_text, labels, "eitflow", registry=self.registry, buckets=bounds)
