"""Read recordings from measurement files. Each file format has a module, listed in `registry`."""

from pathlib import Path
from typing import Any

from eitflow.io.readers.directory import FrameDirectory
from eitflow.io.readers.file_format import ReadOptions
from eitflow.io.readers.layout import TableLayout
from eitflow.io.readers.registry import read_file
from eitflow.io.readers.rig_file import read_rig
from eitflow.io.readers.watcher import DirectoryWatcher
from eitflow.pipeline.recording import Recording
from eitflow.rigs import Rig, parse_rig
from eitflow.runtime.errors import InputError

__all__ = ["read", "read_rig"]


def read(
    path: str | Path,
    *,
    rig: Rig | str | Path | dict[str, Any] | None = None,
    variable: str | None = None,
    layout: str | None = None,
    follow: bool = False,
) -> Recording:
    """Read the frames at `path`: a file, a directory, or a glob pattern such as `run/*.csv`.

    `rig` replaces the format's default rig: a preset's name, a rig file, a rig object or a Rig.
    `variable` selects an array of a .mat or .npz file, a sheet of a workbook, or a frequency
    (numbered from 1) of a Sciospec file. `layout` says how a table's cells make up frames, as in
    `columns:re,im`. With `follow`, the recording never ends: iterating over it blocks until new
    files appear in the directory.
    """
    if not isinstance(rig, Rig | None):
        rig = read_rig(rig) if isinstance(rig, str | Path) else parse_rig(rig)
    table_layout = None if layout is None else TableLayout.from_text(layout)
    path, options = Path(path), ReadOptions(rig, variable, table_layout)
    if directory := FrameDirectory.from_path(path):
        if follow:
            return DirectoryWatcher(directory, options).open_recording()
        return directory.read(options)
    if not path.is_file():
        raise InputError(f"no such file or directory: {path}")
    if follow:
        raise InputError(f"`follow` requires a directory, but {path} is a file")
    return read_file(path, options)
