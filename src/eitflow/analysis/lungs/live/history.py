"""The last seconds of a stream, small enough to be stored with every frame."""

from typing import NamedTuple, Self

import numpy as np

from eitflow.runtime.arrays import Array

_MAX_ROW_COUNT = 192
_MIN_ROW_SECONDS = 0.0475
"""Faster frames are averaged, so there are 10 to 21 rows per second."""
_ROW_DTYPE = np.dtype("<f2")


class ReadingHistory(NamedTuple):
    """Rows of (seq, time, *coefficients), each the mean of a few frames. Serialized by position."""

    rows: bytes
    """Each row minus the previous one, so that half precision suffices."""
    offset: Array
    """The latest frame minus the latest row."""
    pending_sum: Array
    """Of the offsets of the frames that are not yet in a row."""
    pending_count: int

    @classmethod
    def create_empty(cls, component_count: int) -> Self:
        zeros = np.zeros(2 + component_count)
        return cls(b"", zeros, zeros, 0)

    def append_frame(self, step: Array) -> "ReadingHistory":
        """Return the history with a frame that differs from the latest by `step`.

        `step` is (frames, seconds, *coefficients), with 0 seconds if the frames have no times.
        """
        offset, count = self.offset + step, self.pending_count + 1
        total = self.pending_sum + offset
        if 0 < count * step[1] < _MIN_ROW_SECONDS:
            return ReadingHistory(self.rows, offset, total, count)
        row = (total / count).astype(_ROW_DTYPE)
        rows = self.rows[-(_MAX_ROW_COUNT - 1) * row.nbytes :] + row.tobytes()
        return ReadingHistory(rows, offset - row, np.zeros(len(row)), 0)

    def decode_rows(self) -> Array:
        """Return (row, 2 + component), relative to the latest frame."""
        steps = np.frombuffer(self.rows, _ROW_DTYPE).reshape(-1, len(self.offset))
        rows: Array = steps.cumsum(axis=0, dtype=float)
        return rows - rows[-1:] - self.offset
