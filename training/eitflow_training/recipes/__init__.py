"""The recipes of the shipped models, and the recipe parser."""

from pathlib import Path

from eitflow.pipeline.recipe_file import read_recipe_file
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import Recipe

SHIPPED_RECIPES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def read_recipe(name_or_path: str) -> Recipe:
    """Parse the shipped recipe or the TOML file that `name_or_path` names."""
    path = SHIPPED_RECIPES.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        names = ", ".join(SHIPPED_RECIPES)
        raise InputError(f"no recipe '{path}': expected the path of a TOML file, or one of {names}")
    return read_recipe_file(path)
