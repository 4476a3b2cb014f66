"""Construction of a flow from a bundle's manifest."""

from eitflow.bundles import Manifest
from eitflow.flows.attention import SetEncoder
from eitflow.flows.flow import Flow
from eitflow.flows.plain import PlainFlow
from eitflow.flows.whitened import WhitenedFlow
from eitflow.schemas.recipes import PlainSpec, WhitenedSpec


def build_flow(manifest: Manifest) -> Flow:
    """Build the network that `manifest` describes, with newly initialized weights."""
    spec, problem = manifest.recipe.network, manifest.recipe.problem
    if isinstance(spec, PlainSpec):
        return PlainFlow(spec, manifest.features, manifest.dimension)
    assert isinstance(spec, WhitenedSpec)  # Callers have checked `Recipe.require_network`.
    dimension = min(spec.informed or manifest.dimension, manifest.dimension)
    if problem.set_row_count is not None:
        set_encoder = SetEncoder(spec.attention, manifest.features, problem.set_row_count)
        return WhitenedFlow(spec, spec.attention.width, dimension, set_encoder=set_encoder)
    return WhitenedFlow(spec, manifest.features, dimension, problem.swap)
