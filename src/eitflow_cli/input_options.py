"""The options that `image` and `replay` share: a recording's rig, reference and orientation."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eitflow import InputError

if TYPE_CHECKING:
    from eitflow.io.inputs import ResolvedInput


def create_option(panel: str, help_text: str, *flags: str) -> Any:
    """Create an option that --help lists under the heading `panel`."""
    return typer.Option(*flags, help=help_text, rich_help_panel=panel)


@dataclass(frozen=True)
class InputOptions:
    """The keyword arguments of `eitflow.io.inputs.resolve_input`."""

    rig: Annotated[
        str | None,
        create_option(
            "Recording",
            "A preset, a TOML or JSON rig, or a file with an A, B, M, N table. "
            "Default: the protocol in the recording, or its format's default.",
        ),
    ] = None
    reference: Annotated[
        str | None,
        create_option(
            "Recording",
            "The reference frame: a:b for the mean of frames a to b - 1, a file or directory to "
            "average, FILE:NAME for one of a file's arrays, or the NAME of another array in the "
            "recording's file. Default for a chest: its first end-expiration.",
        ),
    ] = None
    variable: Annotated[
        str | None,
        create_option(
            "Recording",
            "An array of a .mat or .npz file, a sheet of a workbook, or a frequency (from 1) of "
            "a Sciospec file.",
        ),
    ] = None
    layout: Annotated[
        str | None,
        create_option(
            "Recording",
            "How a table's cells make up frames: rows, columns, blocks, halves or row-pairs, and "
            "optionally their roles (re, im, mag, deg, rad, skip), as in columns:re,im. "
            "Default: detected.",
        ),
    ] = None
    follow: Annotated[
        bool,
        create_option("Recording", "Wait for new files in the directory until Ctrl-C.", "--follow"),
    ] = False
    first_electrode_deg: Annotated[
        float | None,
        create_option(
            "Recording",
            "The angle of electrode 1, counter-clockwise from three o'clock. "
            "On a chest, 90 is the sternum and 270 the spine.",
        ),
    ] = None
    clockwise: Annotated[
        bool | None,
        create_option(
            "Recording",
            "The direction of the electrode numbering. On a chest, clockwise is from the sternum "
            "towards the subject's left. Default: the rig's.",
            "--clockwise/--counter-clockwise",
        ),
    ] = None

    def resolve_path(self, path: Path) -> "ResolvedInput":
        from eitflow.io.inputs import resolve_input

        return resolve_input(path, **asdict(self))


def with_input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the first parameter of `command`, an InputOptions, with an option for each field."""
    shared = inspect.signature(InputOptions).parameters
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *shared.values()]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(InputOptions(**{name: arguments.pop(name) for name in shared}), **arguments)

    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def build_reference_error(model_name: str) -> InputError:
    """Return the error for running the difference model `model_name` without --reference."""
    return InputError(
        f"model '{model_name}' images the change from a reference; give --reference FILE, such as "
        "a recording of the empty tank, or --reference a:b for the mean of those frames"
    )
