"""`eitflow image`: its options. The implementation, `image_runner`, is slow to import."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from eitflow import InputError
from eitflow_cli.input_options import InputOptions, create_option, with_input_options
from eitflow_cli.output_options import OverwriteOption


@with_input_options
def main(
    input_options: InputOptions,
    path: Annotated[
        Path,
        typer.Argument(help="A file of frames, a directory, or a glob pattern like 'run/*.csv'."),
    ],
    model: Annotated[
        str, typer.Option(help="A name from `eitflow models`, or a Gaussian recipe's .toml file.")
    ],
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="A .png, .svg, .pdf, .gif, .mp4, .csv, .npz, .mat, .nc or .vtk file; "
            "may be repeated."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
    rate: Annotated[
        float | None, create_option("Recording", "Frames per second; overrides the file's times.")
    ] = None,
    models: Annotated[Path | None, create_option("Model", "A directory of your bundles.")] = None,
    engine: Annotated[
        Literal["auto", "cpu", "cuda"], create_option("Model", "The inference engine.")
    ] = "auto",
    samples: Annotated[
        int | None, create_option("Model", "Samples per frame. Default: 1000.")
    ] = None,
    grid: Annotated[int | None, create_option("Model", "Pixels per side. Default: 64.")] = None,
    seed: Annotated[int | None, create_option("Model", "The random seed. Default: 0.")] = None,
    threshold: Annotated[
        float | None,
        create_option("Model", "For lognormal: an inclusion's minimum conductivity. Default: 1.1."),
    ] = None,
    noise: Annotated[
        float | None,
        create_option("Model", "The readings' relative noise. Default: estimated per frame."),
    ] = None,
    calibration: Annotated[
        str | None,
        create_option("Model", "Gains from the reference: auto (default), overall or per-reading."),
    ] = None,
    refine: Annotated[
        bool, create_option("Refinement", "Correct each frame by MCMC.", "--refine")
    ] = False,
    method: Annotated[
        str | None, create_option("Refinement", "auto (default), imh, pcn, rwmh or dram.")
    ] = None,
    proposals: Annotated[
        int | None, create_option("Refinement", "The number of proposals from the flow.")
    ] = None,
    max_seconds: Annotated[
        float | None, create_option("Refinement", "The time limit per frame.")
    ] = None,
) -> None:
    """Image a file or a directory of frames, without a server."""
    from eitflow import load
    from eitflow.io.writers import get_writer_class
    from eitflow_cli.image_runner import create_session, image_recording

    refine_options = _drop_unset(method=method, proposals=proposals, max_seconds=max_seconds)
    if refine_options and not refine:
        raise InputError("--method, --proposals and --max-seconds need --refine")
    for output_path in out or []:
        get_writer_class(output_path)  # fails before the model is loaded
    loaded_model = load(model, models=models, engine=engine)
    if input_options.follow:
        typer.echo(f"Following {path}; Ctrl-C ends it and writes the results.", err=True)
    resolved = input_options.resolve_path(path)
    resolved = replace(resolved, recording=resolved.recording.with_frame_rate(rate))
    options = _drop_unset(
        samples=samples,
        grid=grid,
        seed=seed,
        threshold=threshold,
        noise=noise,
        calibration=calibration,
    )
    session = create_session(loaded_model, resolved, options)
    image_recording(
        resolved, session, refine_options if refine else None, out or [], overwrite=overwrite
    )


def _drop_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
