"""Reading and writing HTTP bodies as JSON or msgpack, and errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from eitflow import InputError
from eitflow.schemas import wire
from eitflow_service.errors import ErrorDetails, TooLargeError
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.settings import MEGABYTE

JSON_MEDIA_TYPE = "application/json"
PROBLEM_MEDIA_TYPE = "application/problem+json"


def decode_body(data: bytes | str, *, is_msgpack: bool) -> dict[str, Any]:
    """Decode `data`, which must hold an object."""
    body = (
        wire.from_msgpack(data) if is_msgpack and isinstance(data, bytes) else wire.from_json(data)
    )
    if not isinstance(body, dict):
        raise InputError('expected an object with named fields, such as {"voltages": [...]}')
    return body


async def read_body(request: Request) -> dict[str, Any]:
    """Read and decode the request's body. An empty body is an empty object."""
    max_megabytes = get_gateway(request).settings.max_body_mb
    content = await read_bytes(request, max_megabytes, "send one frame per request")
    return decode_body(content or "{}", is_msgpack=has_msgpack_body(request))


async def read_bytes(request: Request, max_megabytes: float, remedy: str) -> bytes:
    """Read the request's body. Above `max_megabytes`, raise a TooLargeError that gives `remedy`."""
    content_length, content = int(request.headers.get("content-length", 0)), bytearray()
    chunks = aiter(request.stream())
    while max(content_length, len(content)) <= max_megabytes * MEGABYTE:
        if (chunk := await anext(chunks, None)) is None:
            return bytes(content)
        content += chunk
    raise TooLargeError(f"the body exceeds the limit of {max_megabytes:g} MB; {remedy}")


def has_msgpack_body(request: Request) -> bool:
    return "msgpack" in request.headers.get("content-type", "")


def accepts_msgpack(request: Request) -> bool:
    return "msgpack" in request.headers.get("accept", "")


def build_response(
    request: Request, body: BaseModel | dict[str, Any], status: int = 200
) -> Response:
    """Encode `body` in the format that `request` accepts."""
    fields = body.model_dump() if isinstance(body, BaseModel) else body
    if accepts_msgpack(request):
        return Response(wire.to_msgpack(fields), status, media_type=wire.MSGPACK)
    return Response(wire.to_json(fields), status, media_type=JSON_MEDIA_TYPE)


def build_error_response(error: ErrorDetails) -> Response:
    """Encode `error` as problem JSON, with the headers that its status requires."""
    status = HTTPStatus(error.status)
    body = wire.to_json({"type": "about:blank", "title": status.phrase, **error.to_message()})
    response = Response(body, status.value, media_type=PROBLEM_MEDIA_TYPE)
    if error.retry_after is not None:
        response.headers["Retry-After"] = str(error.retry_after)
    if status is HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
