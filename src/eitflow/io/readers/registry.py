"""The registry of file formats, and the selection of a file's format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from eitflow.io.readers.arrays.matlab import MATLAB_FORMAT
from eitflow.io.readers.arrays.npy import NPY_FORMAT, NPZ_FORMAT
from eitflow.io.readers.devices.carefusion import CAREFUSION_FORMAT
from eitflow.io.readers.devices.draeger import DRAEGER_FORMAT
from eitflow.io.readers.devices.goe import DRAEGER_GET_FORMAT, GOE_FORMAT
from eitflow.io.readers.devices.manchester import MANCHESTER_FORMAT
from eitflow.io.readers.devices.openeit import OPENEIT_FORMAT
from eitflow.io.readers.devices.sciospec import SCIOSPEC_FORMAT
from eitflow.io.readers.devices.sentec import LQ4_FORMAT, SWISSTOM_FORMAT
from eitflow.io.readers.devices.sheffield import SHEFFIELD_FORMAT
from eitflow.io.readers.devices.unsupported import reject_unsupported_file
from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.io.readers.stream_log.reader import STREAM_LOG_FORMAT
from eitflow.io.readers.tables.reader import TABLE_FORMAT
from eitflow.io.readers.tables.xlsx import XLSX_FORMAT
from eitflow.pipeline.recording import Frame, Recording
from eitflow.runtime.errors import InputError

FORMATS = (
    CAREFUSION_FORMAT,
    DRAEGER_FORMAT,
    DRAEGER_GET_FORMAT,
    GOE_FORMAT,
    LQ4_FORMAT,
    MANCHESTER_FORMAT,
    MATLAB_FORMAT,
    NPY_FORMAT,
    NPZ_FORMAT,
    OPENEIT_FORMAT,
    SCIOSPEC_FORMAT,
    SHEFFIELD_FORMAT,
    STREAM_LOG_FORMAT,
    SWISSTOM_FORMAT,
    TABLE_FORMAT,
    XLSX_FORMAT,
)
SUFFIXES = sorted({suffix for file_format in FORMATS for suffix in file_format.suffixes})
# A single file with one of these may be a table, but a directory is not searched for them.
_GENERIC_SUFFIXES = ("", ".asc", ".dat", ".log")


def read_file(path: Path, options: ReadOptions) -> Recording:
    """Read the file at `path`. Every error and frame fault is prefixed with the file's name."""
    try:
        recording = detect_format(path).read(path, options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    prefixed = replace(recording, frames=lambda: _prefix_faults(recording, path.name))
    return prefixed.with_rig(options.rig) if options.rig else prefixed


def detect_format(path: Path) -> FileFormat:
    """Return the format that recognizes the content of `path`, or else its suffix's default."""
    if not (head := read_head(path)):
        raise InputError("the file is empty")
    for candidate in FORMATS:
        if candidate.matches_header and candidate.matches_header(head):
            return candidate
    reject_unsupported_file(path, head)
    for candidate in FORMATS:
        if path.suffix.lower() in candidate.suffixes and not candidate.matches_header:
            return candidate
    if b"\0" in head or path.suffix.lower() not in _GENERIC_SUFFIXES:
        raise InputError(f"unsupported file type; save the file as {', '.join(SUFFIXES)}")
    return TABLE_FORMAT


def _prefix_faults(recording: Recording, file_name: str) -> Iterator[Frame]:
    try:
        for frame in recording:
            yield replace(frame, fault=f"{file_name}: {frame.fault}") if frame.fault else frame
    except InputError as error:
        yield Frame.from_fault(f"{file_name}: {error}")
