"""Looking up a route's model. A model of another kind is rejected with the route that serves it."""

from eitflow import InputError
from eitflow.bundles import Manifest
from eitflow.eit.spec import EitSpec
from eitflow.pipeline.catalog import Catalog


def get_eit_manifest(catalog: Catalog, name: str) -> Manifest:
    manifest = catalog[name].manifest
    if not isinstance(manifest.recipe.problem, EitSpec):
        raise InputError(
            f"model '{name}' is not for EIT frames; "
            f"send it an observation at /v1/problems/{name}/posterior"
        )
    return manifest


def get_problem_manifest(catalog: Catalog, name: str) -> Manifest:
    manifest = catalog[name].manifest
    if isinstance(manifest.recipe.problem, EitSpec):
        raise InputError(
            f"model '{name}' images EIT frames; send it voltages at /v1/eit/{name}/posterior"
        )
    return manifest
