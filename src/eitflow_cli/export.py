"""`eitflow export`: rebuild a bundle's ONNX graphs or TensorRT engines."""

from pathlib import Path
from typing import Annotated

import typer

from eitflow import InputError
from eitflow.pipeline.catalog import Catalog
from eitflow_cli.models import ModelsOption
from eitflow_cli.output_options import OverwriteBundleOption
from eitflow_cli.training_extra import require_training_extra


def main(
    model: Annotated[
        str | None, typer.Argument(help="A model's name; with --tensorrt, all by default.")
    ] = None,
    models: ModelsOption = None,
    out: Annotated[Path, typer.Option(help="The bundle is written to OUT/NAME.")] = Path("runs"),
    tensorrt: Annotated[
        bool, typer.Option("--tensorrt", help="Instead, build and cache engines for this GPU.")
    ] = False,
    overwrite: OverwriteBundleOption = False,
) -> None:
    """Rebuild a bundle's ONNX graphs from its weights, or TensorRT engines from its graphs."""
    catalog = Catalog(models)
    if tensorrt:
        from eitflow.inference.engines import build_tensorrt_cache

        for bundle in catalog.trained_bundles if model is None else [catalog[model]]:
            typer.echo(f"Built {build_tensorrt_cache(bundle)}")
        return
    if model is None:
        raise InputError("name the model to export, as `eitflow models` lists it")
    bundle = catalog[model]
    bundle.manifest.recipe.require_network()
    with require_training_extra():
        from eitflow_training.export import export_existing_bundle

    typer.echo(f"Wrote {export_existing_bundle(bundle, out / model, overwrite).directory}")
