"""netCDF output: the arrays of an .npz file, with named axes and their coordinates.

The classic format with 64-bit offsets is encoded here. SciPy's writer holds the whole file in
memory, and HDF5, on which netCDF-4 is built, crashes the process if the disk fills.
"""

import struct
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eitflow.io.coordinates import compute_coordinates
from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.io.writers.spool import ColumnSpool, SpoolingWriter

_RECORD_DIM = "frame"  # Only along this axis may an array exceed 4 GiB.
_DIMENSION_TAG, _VARIABLE_TAG, _ATTRIBUTE_TAG = 10, 11, 12
_TYPE_CODES = {"|i1": 1, "|S1": 2, ">i4": 4, ">f4": 5, ">f8": 6}


@dataclass(frozen=True)
class _Variable:
    name: str
    dims: tuple[str, ...]
    values: NDArray[Any]
    """Has the stored type and shape, with a single row along the record axis."""
    attributes: dict[str, str] = field(default_factory=dict)


class NetcdfWriter(SpoolingWriter):
    def pack_file(self, path: Path, spools: dict[str, ColumnSpool]) -> None:
        first = self.first_result
        units = {"units": first.layout.unit} if first.layout.unit else {}
        coordinates = [
            _Variable(name, (name,), _convert_values(values), units)
            for name, values in compute_coordinates(first).items()
        ]
        frames = {name: spool for name, spool in spools.items() if spool.dims[0] == _RECORD_DIM}
        # The format has no empty axis, so without breaths their arrays are left out.
        breaths = {name: s for name, s in spools.items() if name not in frames and s.row_count}
        variables = [*coordinates, *(_describe_spool(*item) for item in (breaths | frames).items())]
        attributes = {"source": OUTPUT_SIGNATURE, "quantity": first.quantity}
        attributes |= {"model": first.model.name, "model_hash": first.model.hash}
        frame_count = spools[_RECORD_DIM].row_count
        with path.open("wb") as file:
            file.write(_encode_header(variables, attributes, frame_count))
            file.writelines(variable.values.tobytes() for variable in coordinates)
            for spool in breaths.values():
                file.writelines(
                    _convert_values(block).tobytes() for _, block in spool.iter_blocks()
                )
            step = min(spool.block_row_count for spool in frames.values())
            for start in range(0, frame_count, step):
                file.write(_encode_records([s.read_rows(start, step) for s in frames.values()]))


def _describe_spool(name: str, spool: ColumnSpool) -> _Variable:
    row = _convert_values(spool.template[None])[0, ...]
    row_count = 1 if spool.dims[0] == _RECORD_DIM else spool.row_count
    template = np.broadcast_to(row, (row_count, *row.shape))
    if spool.template.dtype.kind == "U":
        return _Variable(name, (*spool.dims, f"{name}_length"), template, {"_Encoding": "utf-8"})
    return _Variable(name, spool.dims, template)


def _convert_values(values: NDArray[Any]) -> NDArray[Any]:
    """Convert to one of the format's types. A string becomes an axis of characters."""
    kind, size = values.dtype.kind, values.itemsize
    if kind == "U":
        return values.astype(f"S{size // 4}")[..., None].view("S1")
    return values.astype({"b": "i1", "i": ">i4"}.get(kind, f">f{size}"))


def _encode_records(blocks: list[NDArray[Any]]) -> bytes:
    """Interleave the rows of `blocks`, each padded to a multiple of four bytes."""
    tables = [_convert_values(block).reshape(len(block), -1).view(np.uint8) for block in blocks]
    return np.hstack([np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]) for rows in tables]).tobytes()


def _encode_header(
    variables: list[_Variable], attributes: dict[str, str], frame_count: int
) -> bytes:
    lengths = {
        d: n for item in variables for d, n in zip(item.dims, item.values.shape, strict=True)
    }
    lengths[_RECORD_DIM] = 0  # marks it as the record axis
    dimensions = [_encode_text(name) + struct.pack(">I", size) for name, size in lengths.items()]
    prefix = b"CDF\x02" + struct.pack(">I", frame_count) + _encode_list(_DIMENSION_TAG, dimensions)
    prefix += _encode_attributes(attributes)
    sizes = [item.values.nbytes + -item.values.nbytes % 4 for item in variables]
    entries = [
        _encode_text(item.name)
        + np.array([len(item.dims), *map(list(lengths).index, item.dims)], ">i4").tobytes()
        + _encode_attributes(item.attributes)
        + struct.pack(">2I", _TYPE_CODES[item.values.dtype.str], size)
        for item, size in zip(variables, sizes, strict=True)
    ]
    header_size = len(prefix + _encode_list(_VARIABLE_TAG, entries)) + 8 * len(entries)
    offsets = accumulate(sizes[:-1], initial=header_size)
    entries = [e + struct.pack(">Q", offset) for e, offset in zip(entries, offsets, strict=True)]
    return prefix + _encode_list(_VARIABLE_TAG, entries)


def _encode_attributes(attributes: dict[str, str]) -> bytes:
    text_type = struct.pack(">I", _TYPE_CODES["|S1"])
    items = [_encode_text(name) + text_type + _encode_text(v) for name, v in attributes.items()]
    return _encode_list(_ATTRIBUTE_TAG, items)


def _encode_list(tag: int, items: list[bytes]) -> bytes:
    return struct.pack(">2I", tag if items else 0, len(items)) + b"".join(items)


def _encode_text(text: str) -> bytes:
    data = text.encode()
    return struct.pack(">I", len(data)) + data + bytes(-len(data) % 4)
