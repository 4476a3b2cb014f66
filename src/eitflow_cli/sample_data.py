"""`eitflow sample-data`: copy the simulated recordings that ship with the package."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from eitflow import InputError
from eitflow.runtime.files import write_atomically

SAMPLE_DIRECTORY = Path(__file__).with_name("samples")  # see scripts/generate_sample_data.py


def main(
    directory: Annotated[Path, typer.Argument(help="The destination; it is created if missing.")],
) -> None:
    """Write simulated recordings of a tank, empty and with two objects, to a directory."""
    reference_path, objects_path = directory / "empty.csv", directory / "objects.csv"
    contents = {
        path: (SAMPLE_DIRECTORY / path.name).read_bytes() for path in (reference_path, objects_path)
    }
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists with other content; choose another directory")
    directory.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
        typer.echo(f"Wrote {path}")
    typer.echo(
        f"Image them with: eitflow image {shlex.quote(str(objects_path))} --model tank16 "
        f"--rig eidors --reference {shlex.quote(str(reference_path))} --out tank.png"
    )
