"""Turning each job into exactly one message and one report, whether or not it succeeds."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from eitflow import EitflowError
from eitflow.schemas import wire
from eitflow_service import logs
from eitflow_service.brokers.protocol import CompletedJob, Job
from eitflow_service.errors import ApiError, ErrorDetails, JobAbandonedError
from eitflow_service.jobs import JobKind, JobOutcome, JobPayload, JobReport, compute_setup_id
from eitflow_service.responses import JobResponse, JobResult

MAX_DELIVERY_COUNT = 3

ExecuteFunction = Callable[[Job, JobPayload], JobResponse]


def handle_job(execute: ExecuteFunction, job: Job) -> CompletedJob:
    """Run `execute` on `job`, and encode the response and its report."""
    queue_ms = round(1e3 * max(time.time() - job.accepted_at, 0), 3)
    try:
        payload = JobPayload.unpack(job.payload)
    except Exception:
        logs.exception("job is undecodable", seq=job.seq)
        payload, execute = JobPayload("unknown", np.empty(0)), _reject_undecodable_job
    response = try_execute(execute, job, payload)
    if isinstance(response, JobResult):
        response.fields["timing_ms"] = {"queue": queue_ms, **response.fields["timing_ms"]}
    message = response.to_message()
    if job.seq is not None:
        message = _build_stream_header(job, payload, response) | message
    report = _build_report(job, payload, response)
    return CompletedJob(job, wire.to_msgpack(message), report.pack())


def try_execute(execute: ExecuteFunction, job: Job, payload: JobPayload) -> JobResponse:
    """Run `execute`, converting any exception into an error response."""
    if job.delivery_count > MAX_DELIVERY_COUNT:
        logs.warning("frame abandoned", model=payload.model, seq=job.seq)
        detail = f"the frame was abandoned after {MAX_DELIVERY_COUNT} workers crashed on it"
        return ErrorDetails.from_exception(JobAbandonedError(f"{detail}; see their logs"))
    try:
        return execute(job, payload)
    except EitflowError as error:
        return ErrorDetails.from_exception(error)
    except Exception:
        logs.exception("frame failed", model=payload.model, seq=job.seq)
        return ErrorDetails.from_exception(ApiError("internal worker error; see the worker's log"))


def handle_timeout(job: Job, timeout_seconds: float) -> CompletedJob:
    """Complete `job` with an error, because it has run for more than `timeout_seconds`."""

    def raise_timeout(job: Job, payload: JobPayload) -> JobResponse:
        logs.warning("frame timed out", model=payload.model, seq=job.seq)
        raise JobAbandonedError(f"the frame timed out after {timeout_seconds:g} s")

    return handle_job(raise_timeout, job)


def _reject_undecodable_job(job: Job, payload: JobPayload) -> JobResponse:
    raise ApiError("this worker cannot decode the job; run the same release as the gateway")


def _build_stream_header(job: Job, payload: JobPayload, response: JobResponse) -> dict[str, Any]:
    return {
        "type": "result" if isinstance(response, JobResult) else "error",
        "seq": job.seq,
        "time": job.accepted_at if payload.timestamp is None else payload.timestamp,
        "accepted": job.accepted_at,
        # These two let a subscriber resubmit the same frame to the one-shot routes.
        "voltages": payload.observation,
        "setup_id": compute_setup_id(job.config),
    }


def _build_report(job: Job, payload: JobPayload, response: JobResponse) -> JobReport:
    kind: JobKind = "stream"
    if payload.is_analysis:
        kind = "analysis"
    elif job.seq is None:
        kind = "posterior" if payload.refine_options is None else "refine"
    is_retry = job.delivery_count > 1
    if isinstance(response, ErrorDetails):
        outcome: JobOutcome = "set_aside" if response.code == JobAbandonedError.code else "error"
        return JobReport(payload.model, kind, outcome, is_retry, {}, [], None)
    return JobReport(
        payload.model,
        kind,
        "result",
        is_retry,
        timing_ms=response.fields["timing_ms"],
        warning_codes=[warning["code"] for warning in response.fields["warnings"]],
        acceptance=response.fields.get("refinement", {}).get("acceptance"),
    )
