"""`eitflow calibrate`: calibrate a trained model again, without retraining it."""

from pathlib import Path
from typing import Annotated

import typer

from eitflow.pipeline.catalog import Catalog
from eitflow_cli.models import ModelsOption, print_scores, print_strata
from eitflow_cli.output_options import OverwriteBundleOption


def main(
    model: Annotated[str, typer.Argument(help="A name from `eitflow models`.")],
    models: ModelsOption = None,
    frames: Annotated[
        int | None,
        typer.Option(min=2, help="Frames to calibrate on, and to score. Default: the recipe's."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The bundle is written to OUT/NAME.")] = Path("runs"),
    overwrite: OverwriteBundleOption = False,
) -> None:
    """Fit a model's intervals and fit check to new simulations, and score it on others."""
    from eitflow_training.calibrate import recalibrate_bundle

    source = Catalog(models)[model]
    bundle = recalibrate_bundle(source, out / source.manifest.name, frames, overwrite)
    print_scores(bundle.manifest)
    print_strata(bundle.manifest)
    typer.echo(f"Wrote {bundle.directory}. Use it with --models {out}")
