"""Infer a table's arrangement from its shape and first rows, or reject it as ambiguous."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from eitflow.io.readers.file_format import MIN_READING_COUNT, ReadOptions
from eitflow.io.readers.tables.data_lines import DataLines
from eitflow.io.readers.tables.rows import TableRow
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError

MIN_BLOCK_WIDTH = 5  # a drive pattern's readings on 8 electrodes
MAX_FRAME_DISTANCE = 0.5  # between two frames of one body, relative to their size


@dataclass(frozen=True)
class TableSample:
    """The first rows of a table of `row_count` rows."""

    lines: DataLines
    rows: list[TableRow]
    row_count: int
    options: ReadOptions

    @property
    def width(self) -> int:
        return len(self.lines.columns.readings)

    def detect_arrangement(self) -> str:
        """Return `rows`, `columns` or `blocks`. Raise InputError if more than one is plausible."""
        width, is_frame_size = self.width, self.options.is_frame_size
        values = np.array([row.values for row in self.rows])
        values = np.where(np.abs(values) < 1e30, values, np.nan)
        rig = self.options.rig
        if is_frame_size(width) and not (rig and rig.reading_count == self.row_count != width):
            if _is_alternating(values):
                raise self._build_error(
                    "row-pairs:re,im", "rows alternate between real and imaginary parts"
                )
            return "rows"
        if width == 1:
            return "columns"
        if self.find_separated_height():
            return "blocks"
        if is_frame_size(self.row_count) or is_frame_size(self.row_count - 1):
            if self._has_frames_in_columns(values):
                return "columns"
            if width < MIN_READING_COUNT or self.options.rig:
                raise self._build_column_error(values)
        if width % 2 == 0 and is_frame_size(width // 2):
            raise self._build_error(
                "rows:re,im", "real and imaginary parts alternate (halves:re,im if they do not)"
            )
        if width >= MIN_BLOCK_WIDTH and self.find_block_height():
            return "blocks"
        if width < MIN_READING_COUNT <= self.row_count:
            raise self._build_column_error(values)
        return "rows"

    def find_separated_height(self) -> int | None:
        """Return the line count of the blocks, if other lines separate them into frames."""
        numbers = np.array([row.line_number for row in self.rows])
        starts = np.flatnonzero(np.diff(numbers, prepend=-1, append=-1) != 1)
        height = Counter(np.diff(starts).tolist()).most_common()
        heights = [h for h, _ in height if h > 1 and self.options.is_frame_size(h * self.width)]
        return heights[0] if heights and len(starts) > 2 else None

    def find_block_height(self) -> int | None:
        """Return the line count of a frame, from the rig or else from a ring protocol's shape."""
        if rig := self.options.rig:
            height, remainder = divmod(rig.reading_count, self.width)
            return None if remainder else height
        heights = (self.width + 3, self.width, self.row_count)
        return next((h for h in heights if self.options.is_frame_size(h * self.width)), None)

    def _has_frames_in_columns(self, values: Array) -> bool:
        if self.lines.columns.has_named_parts:
            return True
        if self.width == 2 and not self.lines.names:  # two frames, or one of complex readings
            return False
        columns = values[1:].T  # the first row may have frame numbers or times
        distances = _compute_distances(columns[1:], columns[:-1])
        return not (distances > MAX_FRAME_DISTANCE).any() and not _is_alternating(columns)

    def _build_column_error(self, values: Array) -> InputError:
        """Suggest roles, taking leading columns of whole numbers for indices or flags."""
        skipped_count = int(np.argmin((values == values.round()).all(axis=0)))
        part_count = self.width - skipped_count
        roles = ["re", "im"] if part_count % 2 == 0 else ["re"]
        if skipped_count:
            roles = ["skip"] * (self.lines.columns.readings[0] + skipped_count) + roles * (
                part_count // len(roles)
            )
        return self._build_error(
            f"columns:{','.join(roles[:16])}", "readings run down columns with those roles"
        )

    def _build_error(self, layout: str, meaning: str) -> InputError:
        return InputError(
            f"the table of {self.row_count} rows of {self.lines.width} cells is ambiguous; set "
            f"`layout` {layout} if {meaning}. The roles are re, im, mag, deg, rad and skip. For "
            "real frames, give just rows, columns, or blocks (of several lines each)"
        )


def _compute_distances(first: Array, second: Array) -> Array:
    """Return the distance of each pair of rows, relative to the larger row; 0 if one is missing."""
    sizes = np.maximum(np.nansum(np.abs(first), axis=1), np.nansum(np.abs(second), axis=1))
    distances: Array = np.nansum(np.abs(first - second), axis=1) / np.maximum(sizes, 1e-300)
    return distances


def _is_alternating(rows: Array) -> bool:
    """Return whether every row resembles the next but one far more than it does the next."""
    if len(rows) < 4:
        return False
    next_distance = _compute_distances(rows[1:], rows[:-1]).min()
    second_distance = _compute_distances(rows[2:], rows[:-2]).max()
    return bool(next_distance > max(MAX_FRAME_DISTANCE, 2 * second_distance))
