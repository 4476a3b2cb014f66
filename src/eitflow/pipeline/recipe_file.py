"""Reading recipes from TOML files."""

import re
import tomllib
from pathlib import Path
from typing import Any

from eitflow.pipeline.registry import parse_recipe
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import Recipe

RECIPE_SUFFIX = ".toml"


def read_recipe_tables(path: Path) -> dict[str, Any]:
    """Decode the TOML file at `path`. Raise InputError if it is unreadable or malformed."""
    try:
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        match = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(match[1]) - 1] if match else text.strip().split("\n")[-1]
        raise InputError(f"{path}: {error}: {line.strip()[:80]}") from None
    except OSError as error:
        raise InputError(f"cannot read the recipe {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def read_recipe_file(path: Path) -> Recipe:
    """Parse the recipe at `path`. If it is invalid, raise InputError naming the file and key."""
    tables = read_recipe_tables(path)
    try:
        if isinstance(problem := tables.get("problem"), dict) and "mesh" in problem:
            # Mesh readers import SciPy, which a gateway does not otherwise need.
            from eitflow.eit.body.mesh_file import resolve_mesh_file

            tables["problem"] = resolve_mesh_file(problem, path.parent)
        return parse_recipe(tables)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
