"""One-shot routes for inverse problems other than EIT."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from eitflow.pipeline.catalog import Catalog
from eitflow.problems.request_validation import build_example_request, validate_observation
from eitflow.problems.schema import build_request_schema
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.validation import parse_model
from eitflow.schemas.problem_requests import ProblemRefineRequest, ProblemRequest, ProblemSetup
from eitflow.schemas.problem_results import ProblemResult
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.manifests import get_problem_manifest
from eitflow_service.gateway.openapi import declare_body, declare_errors
from eitflow_service.gateway.routes.one_shot import extract_refine_options, handle_one_shot
from eitflow_service.gateway.serialization import JSON_MEDIA_TYPE, read_body
from eitflow_service.jobs import JobConfig, JobPayload

ProblemName = Annotated[str, Path(openapi_examples={"elliptic": {"value": "elliptic"}})]
Endpoint = Callable[[Request, str], Awaitable[Response]]

_EXAMPLE_OPTIONS = {"samples": 100}
_GENERIC_EXAMPLE = {"observation": [25.1, 75.2], **_EXAMPLE_OPTIONS}


async def sample_posterior(request: Request, name: ProblemName) -> Response:
    """Compute an observation's posterior by sampling the flow."""
    return await handle_one_shot(request, lambda: _parse_job(request, name, ProblemRequest))


async def refine_posterior(request: Request, name: ProblemName) -> Response:
    """Compute the posterior and correct it by MCMC. The problem must have a likelihood."""
    get_gateway(request).catalog[name].manifest.require_likelihood()
    return await handle_one_shot(request, lambda: _parse_job(request, name, ProblemRefineRequest))


_ACTIONS: dict[str, tuple[Endpoint, type[ProblemRequest]]] = {
    "posterior": (sample_posterior, ProblemRequest),
    "refine": (refine_posterior, ProblemRefineRequest),
}


def create_router(catalog: Catalog) -> APIRouter:
    """Create the generic routes, and routes per problem that document its shapes and bounds."""
    router = APIRouter(
        prefix="/v1/problems", tags=["problems"], responses=declare_errors(404, 413, 422, 429, 503)
    )

    def add_route(path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        router.post(path, response_model=ProblemResult, **options)(endpoint)

    for bundle in catalog:
        if not isinstance(spec := bundle.manifest.recipe.problem, SimulatorSpec):
            continue
        name = bundle.manifest.name
        example = build_example_request(spec, bundle.load_constants()) | _EXAMPLE_OPTIONS
        for action in ("posterior", "refine") if spec.has_likelihood else ("posterior",):
            endpoint, body_class = _ACTIONS[action]
            schema = build_request_schema(spec, body_class)
            content = {JSON_MEDIA_TYPE: {"schema": schema, "example": example}}
            add_route(
                f"/{name}/{action}",
                _bind_problem_name(endpoint, name),
                name=f"{name}_{action}",
                description=bundle.manifest.recipe.description,
                openapi_extra={"requestBody": {"required": True, "content": content}},
            )
    for action, (endpoint, body_class) in _ACTIONS.items():
        declared_body = declare_body(body_class, _GENERIC_EXAMPLE)
        add_route(
            f"/{{name}}/{action}", endpoint, name=f"problem_{action}", openapi_extra=declared_body
        )
    return router


def _bind_problem_name(endpoint: Endpoint, name: str) -> Callable[[Request], Awaitable[Response]]:
    async def handle_request(request: Request) -> Response:
        return await endpoint(request, name)

    return handle_request


async def _parse_job(
    request: Request, name: str, body_class: type[ProblemRequest]
) -> tuple[JobConfig, JobPayload]:
    manifest = get_problem_manifest(get_gateway(request).catalog, name)
    body = parse_model(body_class, await read_body(request))
    validate_observation(manifest, body, body.observation)
    payload = JobPayload(name, body.observation, refine_options=extract_refine_options(body))
    return JobConfig.from_request(name, body, ProblemSetup), payload
