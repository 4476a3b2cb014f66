"""The base of the formats that store each array contiguously, and so are packed at the end."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from eitflow.io.coordinates import compute_coordinates, has_recipe_coordinates
from eitflow.io.writers.columns import Column, RowBuilder
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome

BLOCK_BYTES = 2**22
CHECKPOINT_SECONDS = 1


class ColumnSpool:
    """An .npy file that grows by rows. It is readable up to the last checkpoint."""

    def __init__(self, path: Path, column: Column) -> None:
        self.path, self.dims, self.template = path, column.dims, column.template
        self.row_count = 0
        self.block_row_count = max(BLOCK_BYTES // self.template.nbytes, 1)
        self._file = path.open("wb", buffering=0)
        self._header_size = len(header := self._encode_header())
        self._write_bytes(header)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.row_count, *self.template.shape)

    def append_row(self, row: NDArray[Any]) -> None:
        """Write `row`. The caller increments `row_count` once every column has its row."""
        self._write_bytes(row.tobytes())

    def write_checkpoint(self) -> None:
        """Set the header to `row_count`, and drop any partial row. This needs no free space."""
        self._file.seek(0)
        self._write_bytes(self._encode_header())
        self._file.seek(
            self._file.truncate(self._header_size + self.row_count * self.template.nbytes)
        )

    def close(self) -> None:
        with self._file:
            self.write_checkpoint()

    def iter_blocks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield the index of a row, and about BLOCK_BYTES of rows from it on."""
        for start in range(0, self.row_count, self.block_row_count):
            yield start, self.read_rows(start, self.block_row_count)

    def read_rows(self, start: int, max_count: int) -> NDArray[Any]:
        """Read up to `max_count` rows from the index `start` on."""
        template = self.template
        offset = self._header_size + start * template.nbytes
        values = np.fromfile(self.path, template.dtype, max_count * template.size, offset=offset)
        return values.reshape(-1, *template.shape)

    def _encode_header(self) -> bytes:
        """NumPy pads the header so that its size does not depend on the first axis's length."""
        header = {"descr": self.template.dtype.str, "fortran_order": False, "shape": self.shape}
        npy.write_array_header_1_0(buffer := BytesIO(), header)
        return buffer.getvalue()

    def _write_bytes(self, data: bytes) -> None:
        while data:  # a short write precedes the error of a full disk
            data = data[self._file.write(data) :]


class SpoolingWriter(ABC):
    """Spools into the output's recovery directory, which survives a full disk or a kill."""

    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        self.first_result = first = context.first_result
        self.coordinates = compute_coordinates(first) if has_recipe_coordinates(first) else {}
        self._output, self._rows = output, RowBuilder(first)
        self._spools: dict[str, ColumnSpool] = {}
        self._checkpoint_time = time.monotonic()

    @abstractmethod
    def pack_file(self, path: Path, spools: dict[str, ColumnSpool]) -> None:
        """Write the closed `spools`, by array name, to `path`."""

    def write_frame(self, outcome: FrameOutcome) -> None:
        if not self._spools:
            self._open_spools()
        row = self._rows.build_frame_row(outcome)
        if outcome.result and outcome.result.breath:
            row |= self._rows.build_breath_row(outcome.result.breath)
        for name, value in row.items():
            self._spools[name].append_row(value)
        for name in row:
            self._spools[name].row_count += 1
        if time.monotonic() > self._checkpoint_time + CHECKPOINT_SECONDS:
            self._checkpoint_time = time.monotonic()
            for spool in self._spools.values():
                spool.write_checkpoint()

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()
        if any(spool.row_count for spool in self._spools.values()):
            self.pack_file(self._output.path, self._spools)
        else:
            self._output.delete_recovery_directory()

    def _open_spools(self) -> None:
        directory = self._output.create_recovery_directory()
        for name, column in self._rows.columns.items():
            self._spools[name] = ColumnSpool(directory / f"{name}.npy", column)
