"""One-shot requests, in which the HTTP response is the worker's result."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from eitflow.schemas import wire
from eitflow.schemas.requests import RefineOptions
from eitflow_service.errors import ErrorDetails
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.serialization import (
    accepts_msgpack,
    build_error_response,
    build_response,
)
from eitflow_service.jobs import JobConfig, JobPayload
from eitflow_service.responses import decode_response


async def handle_one_shot(
    request: Request, parse_job: Callable[[], Awaitable[tuple[JobConfig, JobPayload]]]
) -> Response:
    """Submit the job that `parse_job` reads from `request`, and return the worker's response."""
    received_at, gateway = time.perf_counter(), get_gateway(request)
    job_config, payload = await parse_job()
    job = job_config.pack(), payload.pack()
    if payload.refine_options is not None:
        return _forward_response(request, await gateway.submit_request("refine", *job))
    accepted_at = time.perf_counter()
    message = await gateway.submit_request("live", *job)
    finished_at = time.perf_counter()
    response = _forward_response(request, message)
    now, metrics, model = time.perf_counter(), gateway.metrics, job_config.model
    metrics.stage_seconds.labels("admission", model).observe(accepted_at - received_at)
    metrics.stage_seconds.labels("delivery", model).observe(now - finished_at)
    metrics.end_to_end_seconds.labels(model).observe(now - accepted_at)
    return response


def extract_refine_options(body: BaseModel) -> dict[str, Any] | None:
    """Return the fields of `RefineOptions` in `body`, or None if it requests no refinement."""
    if not isinstance(body, RefineOptions):
        return None
    return body.model_dump(include=set(RefineOptions.model_fields))


def _forward_response(request: Request, message: bytes) -> Response:
    response = decode_response(message)
    if isinstance(response, ErrorDetails):
        return build_error_response(response)
    if accepts_msgpack(request):
        return Response(message, media_type=wire.MSGPACK)
    return build_response(request, response.fields)
