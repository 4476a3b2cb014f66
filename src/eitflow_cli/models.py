"""`eitflow models`: list the available models."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from eitflow.bundles import Manifest
from eitflow.bundles.manifest import STRATUM_SEPARATOR
from eitflow.pipeline.catalog import Catalog

ModelsOption = Annotated[
    Path | None, typer.Option(envvar="EITFLOW_MODELS", help="A directory of your bundles.")
]


def main(models: ModelsOption = None) -> None:
    """List the models, with their hashes and scores."""
    for bundle in Catalog(models):
        print_scores(bundle.manifest)


def print_scores(manifest: Manifest) -> None:
    typer.secho(manifest.name, bold=True, nl=False)
    training = f"budget {manifest.budget}" if manifest.budget else "needs no training"
    typer.echo(f"  {manifest.hash}  {training}\n  {manifest.recipe.description}")
    for name, score in manifest.scores.items():
        if STRATUM_SEPARATOR not in name:
            typer.echo(f"  {name:<28}{score:g}")


def print_strata(manifest: Manifest) -> None:
    """Print a table with the number of cases and the coverages of each stratum."""
    rows = defaultdict[str, dict[str, str]](dict)
    for name, score in manifest.scores.items():
        if STRATUM_SEPARATOR in name:
            factor, level, column = name.split(STRATUM_SEPARATOR)
            rows[f"{factor}: {level}"][column] = (
                f"{score:g}" if column == "cases" else f"{score:.0%}"
            )
    if not rows:
        return
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    header = {column: column.removesuffix("_coverage_90") for column in columns}
    for label, row in {"Coverage by stratum": header, **rows}.items():
        cells = (row.get(column, "").rjust(len(header[column]) + 2) for column in columns)
        typer.echo(f"  {label:<32}{''.join(cells)}")
