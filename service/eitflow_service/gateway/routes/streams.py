"""The HTTP routes of streams."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.requests import HTTPConnection

from eitflow import EitflowError
from eitflow.runtime.validation import parse_model
from eitflow_service.brokers.protocol import AppendResult
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.openapi import EXAMPLE_FRAME, declare_body, declare_errors
from eitflow_service.gateway.private_streams import get_namespace, list_visible_streams
from eitflow_service.gateway.producers import Producer
from eitflow_service.gateway.schemas import (
    STREAM_ID_PATTERN,
    Ack,
    FrameRequest,
    ReferenceRequest,
    StreamDetails,
    StreamList,
    StreamRequest,
    StreamState,
)
from eitflow_service.gateway.serialization import build_response, read_body
from eitflow_service.gateway.streams import build_stream_state
from eitflow_service.jobs import JobConfig

router = APIRouter(prefix="/v1/streams", tags=["streams"], responses=declare_errors(503))

_PathId = Annotated[
    str, Path(pattern=STREAM_ID_PATTERN, openapi_examples={"id": {"value": "example"}})
]


async def _resolve_stream_id(connection: HTTPConnection, id: _PathId) -> str:
    return id + get_namespace(connection)


StreamId = Annotated[str, Depends(_resolve_stream_id)]
"""The stream's id in the broker."""


def build_ack(result: AppendResult) -> dict[str, Any]:
    """Return the fields of `Ack`, without the cost of validating a model per frame."""
    return {"type": "ack", "seq": result.seq, "duplicate": result.status == "duplicate"}


@router.get("", response_model=StreamList)
async def list_streams(request: Request) -> Response:
    """List all streams, sorted by id."""
    streams = await list_visible_streams(get_gateway(request).broker, get_namespace(request))
    states = [build_stream_state(stream) for stream in streams]
    return build_response(request, StreamList(streams=states, time=time.time()))


@router.put(
    "/{id}",
    response_model=StreamState,
    responses={201: {"model": StreamState}, **declare_errors(404, 409, 413, 422, 429)},
    openapi_extra=declare_body(
        StreamRequest, {"model": "tank16", "rig": "benchmark", "reference_frames": 1}
    ),
)
async def put_stream(request: Request, id: StreamId) -> Response:
    """Create a stream, or reconfigure it for later frames. Repeating a body changes nothing."""
    gateway, body = get_gateway(request), parse_model(StreamRequest, await read_body(request))
    job_config = JobConfig.from_request(body.model, body)
    is_validated = body.reference_frames is not None or await gateway.validate_reference(job_config)
    stream, is_created = await gateway.streams.put_stream(id, body, is_validated=is_validated)
    return build_response(request, build_stream_state(stream), 201 if is_created else 200)


@router.get("/{id}", response_model=StreamDetails, responses=declare_errors(404, 422))
async def get_stream(request: Request, id: StreamId) -> Response:
    """Get a stream's progress and setup."""
    return build_response(request, await get_gateway(request).streams.get_details(id))


@router.post(
    "/{id}/frames",
    status_code=202,
    response_model=Ack,
    responses=declare_errors(404, 409, 413, 422, 429, 507),
    openapi_extra=declare_body(FrameRequest, {"voltages": EXAMPLE_FRAME}),
)
async def post_frame(request: Request, id: StreamId) -> Response:
    """Submit a frame. Its result is sent on the stream's results websocket.

    A producer that gave a token in its PUT adds `?producer=TOKEN`.
    """
    received_at, producer = time.perf_counter(), Producer(request.query_params.get("producer"))
    frame = parse_model(FrameRequest, await read_body(request))
    [result] = await get_gateway(request).submit_frames(id, [frame], received_at, producer)
    if isinstance(result, EitflowError):
        raise result
    return build_response(request, build_ack(result), 202)


@router.post(
    "/{id}/reference",
    name="take_reference",
    response_model=StreamState,
    responses=declare_errors(404, 413, 422),
    openapi_extra=declare_body(ReferenceRequest, {"frames": 10}),
)
async def replace_reference(request: Request, id: StreamId) -> Response:
    """Replace the reference with the mean of the next frames, or with the given readings."""
    gateway, body = get_gateway(request), parse_model(ReferenceRequest, await read_body(request))
    is_validated = True
    if body.reference is not None and body.frames is None:
        stream = await gateway.streams.get_details(id)
        job_config = JobConfig(stream.model, stream.setup).with_reference(body.reference)
        is_validated = await gateway.validate_reference(job_config)
    snapshot = await gateway.streams.replace_reference(id, body, is_validated=is_validated)
    return build_response(request, build_stream_state(snapshot))


@router.delete("/{id}/lease", status_code=204, responses=declare_errors(404, 409, 422))
async def release_lease(request: Request, id: StreamId, producer: str | None = None) -> Response:
    """Declare that `producer` has finished, so that the next one need not wait."""
    await get_gateway(request).leases.release_lease(id, Producer(producer))
    return Response(status_code=204)


@router.delete("/{id}", status_code=204, responses=declare_errors(404, 422))
async def delete_stream(request: Request, id: StreamId) -> Response:
    """Delete a stream, with its frames and results."""
    await get_gateway(request).streams.delete_stream(id)
    return Response(status_code=204)
