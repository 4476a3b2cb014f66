"""Liveness and readiness probes, and the Prometheus endpoint."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from eitflow_service.errors import ErrorDetails, ServiceUnavailableError
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.openapi import declare_errors
from eitflow_service.gateway.schemas import Health, Readiness
from eitflow_service.gateway.serialization import build_error_response, build_response

router = APIRouter(tags=["operations"])


@router.get("/healthz", name="health", response_model=Health)
async def check_health(request: Request) -> Response:
    """Check that this gateway is running."""
    return build_response(request, Health())


@router.get("/readyz", name="readiness", response_model=Readiness, responses=declare_errors(503))
async def check_readiness(request: Request) -> Response:
    """Check that a frame could be processed now, and report the broker in use."""
    gateway = get_gateway(request)
    try:
        worker_count = await gateway.require_workers("live")
        is_durable = await gateway.maintenance.check_durability()
    except ServiceUnavailableError as error:  # A failed probe is not counted as a rejection.
        return build_error_response(ErrorDetails.from_exception(error))
    readiness = Readiness(broker=gateway.broker.name, durable=is_durable, workers=worker_count)
    return build_response(request, readiness)


@router.get("/metrics", name="metrics", response_class=PlainTextResponse)
async def get_metrics(request: Request) -> Response:
    """Get this gateway's Prometheus metrics, including the worker reports that it consumed."""
    gateway, is_ready = get_gateway(request), False
    with suppress(ServiceUnavailableError):
        await gateway.maintenance.run_once()
        is_ready = await gateway.require_workers("live") > 0
    gateway.metrics.ready.set(is_ready)
    return Response(generate_latest(gateway.metrics.registry), media_type=CONTENT_TYPE_LATEST)
