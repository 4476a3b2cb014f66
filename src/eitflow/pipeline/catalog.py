"""Lookup of bundles by model name."""

import logging
from collections.abc import Iterator
from pathlib import Path

import eitflow_models
from eitflow.bundles.bundle import MANIFEST, Bundle
from eitflow.bundles.manifest import Manifest
from eitflow.pipeline.recipe_file import RECIPE_SUFFIX, read_recipe_file, read_recipe_tables
from eitflow.pipeline.registry import is_gaussian_recipe, parse_manifest
from eitflow.runtime.errors import BundleError, InputError, NotFoundError
from eitflow.schemas.wire import from_json

SHIPPED_DIRECTORY = Path(eitflow_models.__file__).parent


class Catalog:
    """The shipped bundles and those in `models`, which take precedence if a name is in both.

    `models` is a bundle's directory, a Gaussian recipe, or a directory of bundles and recipes.
    """

    def __init__(self, models: Path | None = None) -> None:
        bundles = _find_bundles(SHIPPED_DIRECTORY)
        if models is not None:
            if not (user_bundles := _find_bundles(models)):
                raise BundleError(
                    f"no bundle in {models}: neither it nor a subdirectory has {MANIFEST}, "
                    "and it has no Gaussian recipe"
                )
            _warn_about_weaker_overrides(bundles, user_bundles)
            bundles += user_bundles
        self._bundles = {bundle.manifest.name: bundle for bundle in bundles}

    def __iter__(self) -> Iterator[Bundle]:
        return iter(self._bundles.values())

    @property
    def trained_bundles(self) -> list[Bundle]:
        """The bundles that have a network, which excludes the Gaussian models."""
        return [bundle for bundle in self if bundle.manifest.recipe.is_trained]

    def __getitem__(self, name: str) -> Bundle:
        if name not in self._bundles:
            raise NotFoundError(
                f"unknown model '{name[:64]}'; choose one of {', '.join(sorted(self._bundles))}"
            )
        return self._bundles[name]


def open_bundle(directory: Path) -> Bundle:
    """Read the manifest in `directory`. Raise BundleError if it is missing or invalid."""
    try:
        return Bundle(directory, parse_manifest(from_json((directory / MANIFEST).read_bytes())))
    except (OSError, InputError) as error:
        raise BundleError(
            f"{directory} is not a bundle that this release can read ({error})"
        ) from None


def open_gaussian_recipe(path: Path) -> Bundle:
    """Read the recipe at `path` as a bundle without files. Raise InputError for a flow's."""
    recipe = read_recipe_file(path)
    if recipe.is_trained:
        raise InputError(
            f"{path} describes a flow, which needs training; train it and load the bundle, or "
            'set network.kind = "gaussian" to use it without training'
        )
    return Bundle(path.parent, Manifest.from_untrained_recipe(recipe))


def _warn_about_weaker_overrides(shipped_bundles: list[Bundle], user_bundles: list[Bundle]) -> None:
    budgets = {bundle.manifest.name: bundle.manifest.training_budget for bundle in shipped_bundles}
    for bundle in user_bundles:
        name, budget = bundle.manifest.name, bundle.manifest.training_budget
        if budget and (shipped_budget := budgets.get(name)) and shipped_budget.exceeds(budget):
            logging.getLogger("eitflow").warning(
                f"{bundle.directory} overrides the shipped model '{name}', which was trained "
                "with a larger budget; train it under another name to keep both"
            )


def _find_bundles(directory: Path) -> list[Bundle]:
    if directory.suffix == RECIPE_SUFFIX and directory.is_file():
        return [open_gaussian_recipe(directory)]
    manifest_paths = [*directory.glob(MANIFEST), *sorted(directory.glob(f"*/{MANIFEST}"))]
    # Training recipes and other TOML files may lie beside the bundles.
    recipe_paths = [
        path
        for path in sorted(directory.glob(f"*{RECIPE_SUFFIX}"))
        if is_gaussian_recipe(read_recipe_tables(path))
    ]
    return [
        *map(open_gaussian_recipe, recipe_paths),
        *(open_bundle(path.parent) for path in manifest_paths),
    ]
