"""One-shot routes for EIT frames."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from eitflow.eit.spec import validate_frame, validate_setup
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import PosteriorRequest, RefineRequest
from eitflow.schemas.results import Result
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.manifests import get_eit_manifest
from eitflow_service.gateway.openapi import EXAMPLE_FRAME, declare_body, declare_errors
from eitflow_service.gateway.routes.one_shot import extract_refine_options, handle_one_shot
from eitflow_service.gateway.serialization import read_body
from eitflow_service.jobs import JobConfig, JobPayload

router = APIRouter(
    prefix="/v1/eit", tags=["frames"], responses=declare_errors(404, 413, 422, 429, 503)
)

ModelName = Annotated[str, Path(openapi_examples={"star": {"value": "star"}})]


@router.post(
    "/{model}/posterior",
    name="posterior",
    response_model=Result,
    openapi_extra=declare_body(PosteriorRequest, {"grid": 16, "voltages": EXAMPLE_FRAME}),
)
async def sample_posterior(request: Request, model: ModelName) -> Response:
    """Compute a frame's posterior by sampling the flow."""
    return await handle_one_shot(request, lambda: _parse_job(request, model, PosteriorRequest))


@router.post(
    "/{model}/refine",
    name="refine",
    response_model=Result,
    openapi_extra=declare_body(
        RefineRequest, {"grid": 16, "max_seconds": 1, "voltages": EXAMPLE_FRAME}
    ),
)
async def refine_posterior(request: Request, model: ModelName) -> Response:
    """Compute a frame's posterior and correct it by MCMC. The model must have a likelihood."""
    get_gateway(request).catalog[model].manifest.require_likelihood()
    return await handle_one_shot(request, lambda: _parse_job(request, model, RefineRequest))


async def _parse_job(
    request: Request, model: str, body_class: type[PosteriorRequest]
) -> tuple[JobConfig, JobPayload]:
    manifest = get_eit_manifest(get_gateway(request).catalog, model)
    body = parse_model(body_class, await read_body(request))
    validate_frame(manifest, validate_setup(manifest, body), body.voltages)
    payload = JobPayload(model, body.voltages, refine_options=extract_refine_options(body))
    return JobConfig.from_request(model, body), payload
