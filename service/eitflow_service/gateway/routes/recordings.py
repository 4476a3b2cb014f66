"""The routes that parse and analyze uploaded device files."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import StreamingResponse

from eitflow import InputError
from eitflow.schemas import wire
from eitflow_service.gateway.analysis_relay import AnalysisRelay
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.manifests import get_eit_manifest
from eitflow_service.gateway.openapi import EXAMPLE_FRAME, declare_body, declare_errors
from eitflow_service.gateway.recordings.schemas import RecordingContent
from eitflow_service.gateway.serialization import (
    JSON_MEDIA_TYPE,
    accepts_msgpack,
    has_msgpack_body,
    read_bytes,
)
from eitflow_service.uploads.schemas import (
    LIMIT_REMEDY,
    MAX_UPLOAD_MEGABYTES,
    AnalysisRequest,
    Upload,
)

router = APIRouter(prefix="/v1", tags=["frames"], responses=declare_errors(413, 422, 429))


def _encode_example(*gains: float) -> str:
    """Return a CSV file in base64, with the example frame times each of `gains`."""
    rows = (",".join(f"{gain * reading:.6g}" for reading in EXAMPLE_FRAME) for gain in gains)
    return b64encode("\n".join(rows).encode()).decode()


_EXAMPLE_UPLOAD = {"rig": "benchmark", "files": {"frame.csv": _encode_example(1)}}
_EXAMPLE_ANALYSIS = {"rig": "benchmark", "files": {"chest.csv": _encode_example(1, 1.05)}}
_JSON_LINES_MEDIA_TYPE = "application/x-ndjson"

ChestModelName = Annotated[str, Path(openapi_examples={"lungs16": {"value": "lungs16"}})]


@router.post(
    "/recordings",
    response_model=RecordingContent,
    openapi_extra=declare_body(Upload, _EXAMPLE_UPLOAD),
)
async def read_recording(request: Request) -> Response:
    """Read the frames, rig and reference from files, as `eitflow image` does. Nothing is stored."""
    uploads, as_msgpack = get_gateway(request).uploads, accepts_msgpack(request)
    async with uploads.acquire_slot():
        upload = await read_bytes(request, MAX_UPLOAD_MEGABYTES, LIMIT_REMEDY)
        content = await uploads.read_upload(
            upload, is_msgpack=has_msgpack_body(request), accepts_msgpack=as_msgpack
        )
    return Response(content, media_type=wire.MSGPACK if as_msgpack else JSON_MEDIA_TYPE)


@router.post(
    "/eit/{model}/analysis",
    name="analysis",
    response_class=StreamingResponse,
    responses={200: {"content": {_JSON_LINES_MEDIA_TYPE: {}}}, **declare_errors(404, 503)},
    openapi_extra=declare_body(AnalysisRequest, _EXAMPLE_ANALYSIS),
)
async def analyze_recordings(request: Request, model: ChestModelName) -> Response:
    """Analyze chest recordings as `eitflow analyze` does. Nothing is stored.

    The response is a sequence of messages, whose last has the `type` "end" or "error". Closing the
    connection cancels the analysis.
    """
    gateway, as_msgpack = get_gateway(request), accepts_msgpack(request)
    if not get_eit_manifest(gateway.catalog, model).recipe.problem.is_thorax:
        raise InputError(f"model '{model}' is not for chests; select one such as lungs16")
    await gateway.require_workers("analysis")
    async with gateway.uploads.acquire_slot():
        body = await read_bytes(request, MAX_UPLOAD_MEGABYTES, LIMIT_REMEDY)
    relay = AnalysisRelay(
        gateway, model, is_msgpack=has_msgpack_body(request), accepts_msgpack=as_msgpack
    )
    return StreamingResponse(
        relay.iter_messages(body),
        headers={"X-Accel-Buffering": "no"},  # Otherwise nginx holds the progress back.
        media_type=wire.MSGPACK if as_msgpack else _JSON_LINES_MEDIA_TYPE,
    )
