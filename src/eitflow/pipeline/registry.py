"""The model kinds. Serving learns of a kind from its line in MODEL_KINDS, and nowhere else."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Union

from pydantic import Field

from eitflow.bundles import Manifest
from eitflow.eit.absolute.spec import AbsoluteSpec
from eitflow.eit.body.spec import BodySpec, needs_mesh_flow
from eitflow.eit.gaussian.spec import DiskSpec, GaussianBodySpec
from eitflow.eit.tank.spec import TankSpec
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.validation import parse_model
from eitflow.schemas.recipes import ProblemSpec, Recipe

if TYPE_CHECKING:
    from eitflow.inference.adapter import AnyAdapter


class ModelKind(NamedTuple):
    spec_class: type[ProblemSpec]
    """The recipe's `[problem]` section, selected by its `kind` key."""
    adapter_path: str
    """The kind's `ModelAdapter`, imported on first use so that a gateway never loads numba."""
    is_gaussian: bool = False
    """Whether recipes select this kind with `network.kind = "gaussian"`, instead of a flow."""
    accepts_spec: Callable[[ProblemSpec], bool] = lambda spec: True
    """Of the kinds that share a spec class, the first that accepts a spec serves it."""


MODEL_KINDS = (
    ModelKind(AbsoluteSpec, "eitflow.eit.absolute.model:AbsoluteModel"),
    ModelKind(TankSpec, "eitflow.eit.tank.model:TankModel"),
    ModelKind(BodySpec, "eitflow.eit.body.mesh_model:MeshBodyModel", accepts_spec=needs_mesh_flow),
    ModelKind(BodySpec, "eitflow.eit.body.model:BodyModel"),
    ModelKind(SimulatorSpec, "eitflow.problems.model:SimulatorModel"),
    ModelKind(DiskSpec, "eitflow.eit.gaussian.model:GaussianModel", is_gaussian=True),
    ModelKind(GaussianBodySpec, "eitflow.eit.gaussian.model:GaussianModel", is_gaussian=True),
)

if TYPE_CHECKING:
    RegisteredSpec = ProblemSpec
    GaussianProblemSpec = ProblemSpec
else:
    RegisteredSpec = Union[*(kind.spec_class for kind in MODEL_KINDS if not kind.is_gaussian)]
    GaussianProblemSpec = Union[*(kind.spec_class for kind in MODEL_KINDS if kind.is_gaussian)]


class RegisteredRecipe(Recipe):
    problem: Annotated[RegisteredSpec, Field(discriminator="kind")]


class GaussianRecipe(Recipe):
    problem: Annotated[GaussianProblemSpec, Field(discriminator="kind")]


class RegisteredManifest(Manifest):
    recipe: RegisteredRecipe


def is_gaussian_recipe(data: Any) -> bool:
    """Return whether `data`, the tables of a TOML file, has `network.kind = "gaussian"`."""
    match data:
        case {"network": {"kind": "gaussian"}}:
            return True
    return False


def parse_recipe(data: Any) -> Recipe:
    """Validate `data`, the tables of a recipe file, for any registered kind."""
    return parse_model(GaussianRecipe if is_gaussian_recipe(data) else RegisteredRecipe, data)


def parse_manifest(data: Any) -> Manifest:
    """Validate `data`, a decoded manifest.json, for any registered kind."""
    return parse_model(RegisteredManifest, data)


def load_adapter_class(recipe: Recipe) -> "type[AnyAdapter]":
    """Import and return the adapter class of the kind that `recipe` selects."""
    spec = recipe.problem
    kind = next(k for k in MODEL_KINDS if type(spec) is k.spec_class and k.accepts_spec(spec))
    adapter_class: type[AnyAdapter] = resolve_name(kind.adapter_path)
    return adapter_class
