"""Helpers for formats that store plain arrays: selecting one, and splitting it into frames."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eitflow.io.readers.file_format import ReadOptions
from eitflow.io.readers.timestamps import infer_epoch_unit
from eitflow.pipeline.recording import Frame
from eitflow.runtime.errors import InputError

Shape = tuple[int, ...]
NamedArrays = dict[str, NDArray[Any]]

MAX_LISTED_ARRAYS = 20
MAX_EXPANDED_BYTES = 256 * 2**20
MAX_COMPRESSION_RATIO = 10  # applies above MAX_EXPANDED_BYTES; measured readings compress less
RATE_NAMES = ("fr", "fs", "fps", "rate", "framerate", "frame_rate")
TIME_NAMES = ("time", "times", "timestamps", "t")


@contextmanager
def translate_parser_errors(format_name: str) -> Iterator[None]:
    """Raise InputError for the many unrelated exceptions that libraries raise on a corrupt file."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except MemoryError:
        raise InputError("the file declares an array that does not fit in memory") from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:80] or type(error).__name__
        raise InputError(
            f"the file is truncated, or is not a {format_name} file ({cause})"
        ) from None


def check_expanded_size(path: Path, expanded_size: int) -> None:
    """Raise InputError if `expanded_size` bytes are too many to load from compressed `path`."""
    limit = max(MAX_EXPANDED_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    if expanded_size > limit:
        raise InputError(
            f"the file decompresses to more than the limit of {limit // 2**20} MB; split it, "
            "or save the frames as an .npy file with one frame per row"
        )


def open_archive(file: Path | IO[bytes]) -> zipfile.ZipFile:
    """Open a ZIP archive whose members can be decompressed in bounded memory."""
    archive = zipfile.ZipFile(file)
    if {m.compress_type for m in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        archive.close()
        raise InputError("the archive is compressed by a method other than Deflate; save it again")
    return archive


def select_frame_array(shapes: dict[str, Shape], options: ReadOptions) -> str:
    """Return the name of the array that contains the frames, given all arrays' `shapes`."""
    shapes = {name: shape for name, shape in shapes.items() if prod(shape) > 1}
    if options.variable in shapes:
        return options.variable
    if not shapes:
        raise InputError("the file contains no numeric array of more than one value")
    names = [name for name in shapes if name not in (*TIME_NAMES, "reference")] or list(shapes)
    candidates = [name for name in names if any(map(options.is_frame_size, shapes[name]))] or names
    if options.variable is None and ("voltages" in shapes or len(candidates) == 1):
        return "voltages" if "voltages" in shapes else candidates[0]
    content = f"no array '{options.variable}'" if options.variable else "several arrays"
    descriptions = [f"{name} ({' × '.join(map(str, shapes[name]))})" for name in candidates]
    raise InputError(
        f"the file contains {content}; select one with `variable` (for a reference, use "
        f"FILE:NAME): {', '.join(descriptions[:MAX_LISTED_ARRAYS])}"
    )


def has_frames_in_rows(shape: Shape, options: ReadOptions, *, default: bool) -> bool:
    """Return whether each row is a frame, or the format's `default` if `shape` is ambiguous."""
    row_count, column_count = shape[0], prod(shape[1:])
    if 1 in (row_count, column_count):
        return row_count == 1
    row_is_frame = options.is_frame_size(column_count)
    return default if row_is_frame == options.is_frame_size(row_count) else row_is_frame


def find_times(arrays: NamedArrays, frame_count: int) -> NDArray[Any] | None:
    """Return the first of `arrays` that is named as a time and has `frame_count` real values."""
    for name in TIME_NAMES:
        if name in arrays and arrays[name].size == frame_count and arrays[name].dtype.kind in "fiu":
            times = arrays[name].ravel().astype(np.float64)
            return infer_epoch_unit(times[0]) * np.where(np.isfinite(times), times, np.nan)
    return None


def find_stated_rate(arrays: NamedArrays) -> float | None:
    """Return the first positive scalar of `arrays` that is named as a frame rate."""
    for name, array in arrays.items():
        if name.lower() in RATE_NAMES and array.size == 1 and 0 < array.real.item() < np.inf:
            return float(array.real.item())
    return None


def iter_row_frames(rows: Iterable[NDArray[Any]], times: NDArray[Any] | None) -> Iterator[Frame]:
    """Yield a frame for each of `rows`, with its entry of `times` (seconds) if that is finite."""
    for index, row in enumerate(rows):
        time = float(times[index]) if times is not None and np.isfinite(times[index]) else None
        yield Frame.from_values(row.ravel(), time)
