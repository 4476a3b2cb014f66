"""`eitflow train`: train a model from a recipe."""

from pathlib import Path
from typing import Annotated

import typer

from eitflow.bundles.bundle import MANIFEST, Bundle
from eitflow.runtime.validation import parse_model
from eitflow.schemas.recipes import BudgetName, Recipe
from eitflow_cli.models import print_scores
from eitflow_cli.output_options import OverwriteBundleOption
from eitflow_cli.training_extra import require_training_extra


def main(
    recipe: Annotated[
        str, typer.Argument(help="A shipped model's name, a TOML file, or a problem's .py file.")
    ],
    budget: Annotated[BudgetName, typer.Option(help="One of the recipe's budgets.")] = "cpu",
    out: Annotated[Path, typer.Option(help="The bundle is written to OUT/NAME.")] = Path("runs"),
    name: Annotated[
        str | None, typer.Option(help="The model's name. Default: the recipe's.")
    ] = None,
    initial: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="The bundle that the budget `tune` continues: its directory, or a shipped "
            "model's name. Default: the shipped model with the recipe's name.",
        ),
    ] = None,
    overwrite: OverwriteBundleOption = False,
) -> None:
    """Simulate, train, export and score a model. Run it again to resume."""
    from eitflow_training.recipes import read_recipe

    if recipe.endswith(".py"):
        from eitflow_training.user_problem import read_problem

        parsed_recipe, task = read_problem(Path(recipe))
    else:
        parsed_recipe, task = read_recipe(recipe), None
    parsed_recipe.require_network()
    if budget == "tune":
        initial = initial or parsed_recipe.name
    if name is not None:
        parsed_recipe = parse_model(Recipe, dict(parsed_recipe) | {"name": name})
    with require_training_extra():
        from eitflow_training.train import train_bundle

    initial_bundle = _find_bundle(initial) if initial else None
    bundle = train_bundle(parsed_recipe, budget, out, task, overwrite, initial_bundle)
    print_scores(bundle.manifest)
    typer.echo(f"Wrote {bundle.directory}. Use it with --models {out}")


def _find_bundle(source: str) -> Bundle:
    from eitflow.pipeline.catalog import Catalog, open_bundle

    is_name = Path(source).name == source and not (Path(source) / MANIFEST).exists()
    return Catalog()[source] if is_name else open_bundle(Path(source))
