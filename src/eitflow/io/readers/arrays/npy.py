"""NumPy `.npy` and `.npz` files: one frame per row. Pickled objects are never loaded."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from eitflow.io.readers.arrays.selection import (
    TIME_NAMES,
    NamedArrays,
    check_expanded_size,
    find_times,
    has_frames_in_rows,
    iter_row_frames,
    open_archive,
    select_frame_array,
    translate_parser_errors,
)
from eitflow.io.readers.file_format import MIN_READING_COUNT, FileFormat, ReadOptions, read_head
from eitflow.pipeline.recording import Frame, Recording, estimate_frame_rate
from eitflow.rigs import MAX_READINGS
from eitflow.runtime.errors import InputError

MAX_HEADER_SIZE = 2**14
_PICKLE_MESSAGE = (
    "the file has no numeric array of frames, only pickled objects, which are never loaded "
    "because they can run code; in the program that wrote them, export the readings as a "
    "(frame, reading) array with numpy.savez(path, voltages=readings)"
)


class _LazyArray:
    """An array in the .npy format. Only its header is read until its values are requested."""

    def __init__(self, path: Path, header: bytes, member_name: str | None = None) -> None:
        self.path, self._member_name = path, member_name
        with translate_parser_errors("NumPy"), BytesIO(header) as file:
            is_version_1 = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
            self.shape, self.is_fortran_order, self._dtype = read_header(file)
            self._data_offset = file.tell()
        self.is_pickled = self._dtype.hasobject
        self.is_numeric = self._dtype.kind in "fiuc" and min(self.shape, default=0) > 0

    def _open_file(self) -> IO[bytes]:
        if self._member_name is None:
            return self.path.open("rb")
        return zipfile.Path(self.path, self._member_name).open("rb")

    def check_size(self) -> None:
        """Raise InputError if the array is too large to load whole."""
        check_expanded_size(self.path, prod(self.shape) * self._dtype.itemsize)

    def load(self) -> NDArray[Any]:
        self.check_size()
        with translate_parser_errors("NumPy"), self._open_file() as file:
            return npy.read_array(file, allow_pickle=False)

    def read_first_column(self) -> NDArray[Any]:
        return np.fromiter((row.flat[0].real for row in self.iter_rows()), np.float64)

    def iter_rows(self) -> Iterator[NDArray[Any]]:
        if self.is_fortran_order:
            yield from self.load()
            return
        row_bytes = prod(self.shape[1:]) * self._dtype.itemsize
        with translate_parser_errors("NumPy"), self._open_file() as file:
            file.seek(self._data_offset)
            for index in range(self.shape[0]):
                if len(row := file.read(row_bytes)) < row_bytes:
                    raise InputError(
                        f"the file is truncated after {index} of {self.shape[0]} frames"
                    )
                yield np.frombuffer(row, self._dtype)


def _read_npy(path: Path, options: ReadOptions) -> Recording:
    return _build_recording(_LazyArray(path, read_head(path)), options, {})


def _list_members(path: Path) -> dict[str, _LazyArray]:
    members = {}
    with translate_parser_errors("NumPy"), open_archive(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as file:
                    members[name[:-4]] = _LazyArray(path, file.read(MAX_HEADER_SIZE), name)
    return members


def _read_npz(path: Path, options: ReadOptions) -> Recording:
    members = _list_members(path)
    arrays = {name: array for name, array in members.items() if array.is_numeric}
    has_frames = any(prod(array.shape) >= MIN_READING_COUNT for array in arrays.values())
    if not has_frames and any(array.is_pickled for array in members.values()):
        raise InputError(_PICKLE_MESSAGE)
    selected = select_frame_array({name: array.shape for name, array in arrays.items()}, options)
    time_name = next((name for name in TIME_NAMES if name in arrays), None)
    time_arrays = {time_name: arrays[time_name].load()} if time_name else {}
    recording = _build_recording(arrays[selected], options, time_arrays)
    if "reference" not in arrays:
        return recording
    return replace(recording, reference=_build_recording(arrays["reference"], options, {}).mean())


def _build_recording(
    array: _LazyArray, options: ReadOptions, time_arrays: NamedArrays
) -> Recording:
    if not array.is_numeric:
        raise InputError(_PICKLE_MESSAGE if array.is_pickled else "the file has no numeric array")
    if options.is_frame_size(prod(array.shape)) and not any(
        map(options.is_frame_size, array.shape)
    ):
        return Recording.from_array(array.load().reshape(1, -1))  # a row per drive pattern
    frame_count, width = array.shape[0], prod(array.shape[1:])
    has_time_column = not options.is_frame_size(width) and options.is_frame_size(width - 1)
    is_row_per_frame = has_time_column or has_frames_in_rows(array.shape, options, default=True)
    if array.is_fortran_order or not is_row_per_frame:
        array.check_size()
    if not is_row_per_frame:
        frame_count, width = width, frame_count
    if width > MAX_READINGS + has_time_column:
        raise InputError(f"frames of {width} readings exceed the limit of {MAX_READINGS}")
    check_expanded_size(array.path, 32 * frame_count * bool(time_arrays or has_time_column))
    times = find_times(time_arrays, frame_count)
    if has_time_column:
        first_column = array.read_first_column()
        has_time_column = not (first_column[1:] < first_column[:-1]).any()
        times = find_times({"time": first_column}, frame_count) if has_time_column else None

    def iter_frames() -> Iterator[Frame]:
        rows = array.iter_rows() if is_row_per_frame else array.load().reshape(width, -1).T
        return iter_row_frames((row.ravel()[int(has_time_column) :] for row in rows), times)

    rate = None if times is None else estimate_frame_rate(times)
    return Recording(iter_frames, frame_count, rate)


NPY_FORMAT = FileFormat((".npy",), _read_npy)
NPZ_FORMAT = FileFormat((".npz",), _read_npz)
