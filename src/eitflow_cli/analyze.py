"""`eitflow analyze`: the breaths, steps and PEEP trial of one subject's chest recordings."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from eitflow import InputError
from eitflow_cli.input_options import InputOptions, create_option, with_input_options
from eitflow_cli.main import replace_parameters_with_flags
from eitflow_cli.output_options import OverwriteOption


@with_input_options
def main(
    input_options: InputOptions,
    paths: Annotated[list[Path], typer.Argument(help="Recordings, in order. Each starts a step.")],
    out: Annotated[
        list[Path] | None,
        typer.Option(help="A .json, .csv, .pdf, .svg or .png file; may be repeated."),
    ] = None,
    overwrite: OverwriteOption = False,
    peep: Annotated[
        str | None,
        create_option("Steps", "Each step's PEEP in cmH2O, as a,b,... Default: the ventilator's."),
    ] = None,
    driving_pressure: Annotated[
        str | None, create_option("Steps", "Each step's driving pressure, or one for all.")
    ] = None,
    steps: Annotated[
        str | None,
        create_option("Steps", "The frames at which steps start, as a,b,... Default: detected."),
    ] = None,
    regions: Annotated[
        Path | None, typer.Option(help="A .npz file of square boolean images, one per region.")
    ] = None,
    rate: Annotated[
        float | None, create_option("Recording", "Frames per second; overrides the file's times.")
    ] = None,
    model: Annotated[
        str | None, create_option("Model", "A chest model. Default: lungs16 or lungs32.")
    ] = None,
    models: Annotated[Path | None, create_option("Model", "A directory of your bundles.")] = None,
    samples: Annotated[int, create_option("Model", "Posterior samples.")] = 500,
    grid: Annotated[int, create_option("Model", "Pixels per side.")] = 64,
    seed: Annotated[int, create_option("Model", "The random seed.")] = 0,
) -> None:
    """Analyze one subject's chest recordings: breaths, PEEP steps, and their figures."""
    from eitflow import analyze, load
    from eitflow.io.lung_inputs import name_sources, read_regions
    from eitflow.io.lung_summary import format_step_tables, iter_overview_rows
    from eitflow.io.writers.lungs import check_lung_output

    if models and not model:
        raise InputError("--models needs --model, the name of a bundle in that directory")
    inputs = [input_options.resolve_path(paths[0])]
    inputs += [replace(input_options, reference=None).resolve_path(path) for path in paths[1:]]
    for path in out or []:
        for file in check_lung_output(path, overwrite=overwrite):
            if any(resolved.contains_file(file) for resolved in inputs):
                raise InputError(f"{file} is or would be one of the inputs; choose another --out")
    recordings = [replace(resolved.recording, rig=resolved.rig) for resolved in inputs]
    result = analyze(
        dict(zip(name_sources(paths), recordings, strict=True)),
        peep=_parse_list("--peep", peep, float),
        driving_pressure=_parse_list("--driving-pressure", driving_pressure, float),
        steps=_parse_list("--steps", steps, int),
        regions=read_regions(regions) if regions else None,
        rate=rate,
        model=model and load(model, models=models),
        samples=samples,
        grid=grid,
        seed=seed,
    )
    written = [file for path in out or [] for file in result.save(path, overwrite=overwrite)]
    _print_rows(list(iter_overview_rows(result)))
    typer.echo(f"\n{format_step_tables(result)}\n")
    flags = ("--rate", "--driving-pressure")
    _print_rows(
        [("warning", replace_parameters_with_flags(w.message, flags)) for w in result.warnings]
    )
    _print_rows([("wrote", str(path)) for path in written])


def _parse_list(flag: str, text: str | None, number_type: type[int | float]) -> list[Any] | None:
    try:
        return None if text is None else [number_type(item) for item in text.split(",")]
    except ValueError:
        kind = "integers" if number_type is int else "numbers"
        raise InputError(f"{flag} is {text!r}; give {kind} separated by commas") from None


def _print_rows(rows: list[tuple[str, str]]) -> None:
    for label, text in rows:
        typer.echo(f"{label:<8} {text}")
