"""Routes that list the available models and rigs."""

from fastapi import APIRouter, Request, Response

from eitflow.bundles import Manifest
from eitflow.eit.spec import EitSpec
from eitflow.rigs import PRESETS, Rig
from eitflow_service.gateway.gateway import get_gateway
from eitflow_service.gateway.schemas import ModelInfo, ModelList, RigInfo, RigList
from eitflow_service.gateway.serialization import build_response

router = APIRouter(prefix="/v1", tags=["catalog"])


@router.get("/models", response_model=ModelList)
async def list_models(request: Request) -> Response:
    """List the models, each with its hash and scores."""
    models = [_describe_model(bundle.manifest) for bundle in get_gateway(request).catalog]
    return build_response(request, ModelList(models=models))


@router.get("/rigs", response_model=RigList)
async def list_rigs(request: Request) -> Response:
    """List the rig presets, which a request can select by name."""
    return build_response(request, RigList(rigs=[_describe_rig(rig) for rig in PRESETS.values()]))


def _describe_model(manifest: Manifest) -> ModelInfo:
    spec = manifest.recipe.problem
    return ModelInfo(
        name=manifest.name,
        hash=manifest.hash,
        description=manifest.recipe.description,
        electrodes=spec.electrode_count if isinstance(spec, EitSpec) else None,
        needs_reference=spec.needs_reference,
        refinable=spec.has_likelihood,
        breathes=spec.is_thorax,
        scores=manifest.scores,
    )


def _describe_rig(rig: Rig) -> RigInfo:
    return RigInfo(
        name=rig.name,
        electrodes=rig.electrode_count,
        readings=rig.reading_count,
        first_electrode_deg=rig.first_electrode_deg,
        clockwise=rig.clockwise,
    )
