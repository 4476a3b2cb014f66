"""Read binary files as sequences of records, in constant memory."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from eitflow.runtime.errors import InputError

BATCH_BYTES = 2**16


@dataclass(frozen=True)
class FixedRecords:
    """Records of `dtype`, one per frame, from byte `offset` to the end of the file."""

    path: Path
    dtype: np.dtype[Any]
    offset: int = 0

    def count_records(self) -> int:
        """Return the record count, including a truncated last record."""
        return max(0, -((self.offset - self.path.stat().st_size) // self.dtype.itemsize))

    def read_first_batch(self) -> NDArray[Any]:
        if (batch := next(self.iter_batches(), None)) is None:
            raise InputError("the file is truncated before its first frame")
        return batch

    def iter_batches(self) -> Iterator[NDArray[Any]]:
        """Yield the complete records. Then raise InputError if the last one is truncated."""
        size = self.dtype.itemsize
        with self.path.open("rb") as file:
            file.seek(self.offset)
            while data := file.read(BATCH_BYTES // size * size):
                count, remainder = divmod(len(data), size)
                if count:
                    yield np.frombuffer(data, self.dtype, count)
                if remainder:
                    raise InputError(f"the last frame is truncated to {remainder} of {size} bytes")


@dataclass(frozen=True)
class SizedRecords:
    """Records from byte `offset`, each a `prefix` and a payload whose size the prefix states."""

    path: Path
    prefix: struct.Struct
    size_fields: tuple[int, ...]
    """The indices of the prefix's fields whose product is the payload's size in bytes."""
    offset: int

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], int, IO[bytes]]]:
        """Yield each prefix's fields, the payload's size, and the file positioned at it."""
        position, file_size = self.offset, self.path.stat().st_size
        with self.path.open("rb") as file:
            while position < file_size:
                file.seek(position)
                fields = self.prefix.unpack(file.read(self.prefix.size).ljust(self.prefix.size))
                size = prod(map(fields.__getitem__, self.size_fields))
                if position + self.prefix.size + size > file_size:
                    raise InputError(f"the record at byte {position} is truncated or corrupt")
                yield fields, size, file
                position += self.prefix.size + size


def count_frames(is_frame_flags: Iterator[bool]) -> int:
    """Count the records that are frames. A corrupt record ends the file as one faulty frame."""
    frame_count = 0
    try:
        for is_frame in is_frame_flags:
            frame_count += is_frame
    except InputError:
        return frame_count + 1
    return frame_count


def convert_to_float64(values: NDArray[Any]) -> NDArray[np.float64]:
    """Convert `values` without NumPy's warning about the signaling NaNs of a corrupt file."""
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64) + 0.0
