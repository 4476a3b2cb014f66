"""`eitflow evaluate`: score a model on new simulations."""

from pathlib import Path
from typing import Annotated

import typer

from eitflow.pipeline.catalog import Catalog
from eitflow_cli.models import ModelsOption, print_scores, print_strata
from eitflow_cli.output_options import OverwriteOption


def main(
    model: Annotated[str, typer.Argument(help="A name from `eitflow models`.")],
    models: ModelsOption = None,
    frames: Annotated[
        int | None, typer.Option(min=2, help="The number of test frames. Default: the recipe's.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="The plot's path. Default: MODEL-evaluation.png.")
    ] = None,
    save: Annotated[bool, typer.Option(help="Write the scores into the manifest.")] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Score a model on new simulations from a finer mesh, and plot its calibration."""
    from eitflow.io.output_paths import check_output_path
    from eitflow.io.plots.saving import check_figure_suffix
    from eitflow_training.evaluate import evaluate_bundle

    plot = plot or Path(f"{model}-evaluation.png")
    check_figure_suffix(plot)
    check_output_path(plot, overwrite=overwrite)
    bundle = evaluate_bundle(Catalog(models)[model], frames, plot)
    if save:
        bundle.write_manifest()
    print_scores(bundle.manifest)
    print_strata(bundle.manifest)
    typer.echo(f"Wrote {plot}")
