"""MATLAB output: the arrays of an .npz file in a version 5 MAT-file.

The images are encoded here, because `scipy.io.savemat` holds each whole array in memory.
"""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from scipy.io import savemat

from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import WriterContext
from eitflow.io.writers.spool import ColumnSpool, SpoolingWriter
from eitflow.runtime.errors import InputError

MAX_ARRAY_BYTES = 2**31 - 1024
_INT8, _INT32, _UINT32, _SINGLE, _MATRIX = 1, 5, 6, 7, 14  # the format's data types
_SINGLE_CLASS = 7


class MatWriter(SpoolingWriter):
    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        super().__init__(output, context)
        self._check_size(context.recording.length or 0)

    def pack_file(self, path: Path, spools: dict[str, ColumnSpool]) -> None:
        self._check_size(spools["frame"].row_count)
        with path.open("wb") as file:
            savemat(file, self.coordinates, oned_as="column")
            for name, spool in spools.items():
                if spool.template.ndim >= 2:
                    _write_images(file, name, spool)
                    continue
                values = np.load(spool.path)
                # Objects become cell arrays of strings, where a character array would be padded.
                values = values.astype(object) if values.dtype.kind == "U" else values
                savemat(file, {name: values}, oned_as="column")
            file.seek(0)
            file.write(f"MATLAB 5.0 MAT-file, {OUTPUT_SIGNATURE}".ljust(116).encode())

    def _check_size(self, frame_count: int) -> None:
        if frame_count > (limit := MAX_ARRAY_BYTES // self.first_result.median.nbytes):
            raise InputError(
                f"a .mat file holds {limit} frames at this `grid`, and the recording has "
                f"{frame_count}; write a .nc file, which MATLAB reads with ncread"
            )


def _write_images(file: BinaryIO, name: str, spool: ColumnSpool) -> None:
    """Write `spool` in column-major order, where each pixel's frames are contiguous."""
    size = spool.row_count * spool.template.nbytes
    header = (
        _encode_element(_UINT32, struct.pack("=2I", _SINGLE_CLASS, 0))
        + _encode_element(_INT32, np.array(spool.shape, np.int32).tobytes())
        + _encode_element(_INT8, name.encode())
        + struct.pack("=2I", _SINGLE, size)
    )
    file.write(struct.pack("=2I", _MATRIX, len(header) + size + -size % 8) + header)
    data_offset = file.tell()
    for start, block in spool.iter_blocks():
        for pixel, series in enumerate(block.T.reshape(-1, len(block))):
            file.seek(data_offset + (pixel * spool.row_count + start) * block.itemsize)
            file.write(series.tobytes())
    file.write(bytes(-size % 8))


def _encode_element(data_type: int, data: bytes) -> bytes:
    return struct.pack("=2I", data_type, len(data)) + data + bytes(-len(data) % 8)
