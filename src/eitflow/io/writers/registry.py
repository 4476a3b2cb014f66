"""The writer of each file suffix."""

import shutil
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from eitflow.io.output_paths import check_output_path
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import Writer, WriterContext
from eitflow.runtime.errors import InputError

WriterClass = Callable[[OutputFile, WriterContext], Writer]

# Each class is imported on demand, because Matplotlib and SciPy are slow to import.
_WRITER_NAMES = {
    ".png": "figure:FigureWriter",
    ".gif": "gif:GifWriter",
    ".npz": "npz:NpzWriter",
    ".csv": "csv:CsvWriter",
    ".mat": "mat:MatWriter",
    ".nc": "netcdf:NetcdfWriter",
    ".vtk": "vtk:VtkWriter",
    ".svg": "figure:FigureWriter",
    ".pdf": "figure:FigureWriter",
    ".mp4": "mp4:Mp4Writer",
}


def get_writer_class(path: Path) -> WriterClass:
    """Return the writer for the suffix of `path`. Raise InputError if `path` cannot be written."""
    if (suffix := path.suffix.lower()) not in _WRITER_NAMES:
        suffixes = ", ".join(_WRITER_NAMES)
        raise InputError(f"cannot write {path}: the suffix must be one of {suffixes}")
    if suffix == ".mp4" and not shutil.which("ffmpeg"):
        raise InputError(f"cannot write {path}: ffmpeg is not on PATH; install it, or write a .gif")
    check_output_path(path, overwrite=True)
    writer_class: WriterClass = resolve_name(f"{__package__}.{_WRITER_NAMES[suffix]}")
    return writer_class
