"""Save a figure atomically, with the signature that lets eitflow replace it later."""

from pathlib import Path

from matplotlib.figure import Figure

from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.runtime.errors import InputError
from eitflow.runtime.files import write_atomically

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


def check_figure_suffix(path: Path) -> None:
    """Raise InputError unless `save_figure` supports the suffix of `path`."""
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        suffixes = ", ".join(FIGURE_SUFFIXES)
        raise InputError(f"cannot write {path}: the suffix must be one of {suffixes}")


def save_figure(figure: Figure, path: Path, dpi: float | None = None) -> None:
    """Write `figure` in the format of the suffix of `path`, at `dpi` or else at its own."""
    check_figure_suffix(path)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=dpi, metadata={"Creator": OUTPUT_SIGNATURE})
        if path.suffix.lower() == ".pdf":  # its metadata may be far from either end of the file
            with temporary_path.open("ab") as file:
                file.write(f"% {OUTPUT_SIGNATURE}\n".encode())
