"""Load the variables of a MATLAB file of any version, with a limit on decompression."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from eitflow.io.readers.arrays.selection import check_expanded_size, translate_parser_errors
from eitflow.io.readers.file_format import read_head

_HEADER_SIZE = 128
_COMPRESSED_ELEMENT = 15
_BLOCK_SIZE = 2**14  # zlib expands a block at most 1,032-fold


def load_variables(path: Path) -> dict[str, Any]:
    """Return the variables by name. Of a version 7.3 file, only numeric arrays are returned."""
    with translate_parser_errors("MATLAB"):
        is_hdf5 = read_head(path)[124:128] == b"\0\2IM"
        return _load_hdf5(path) if is_hdf5 else _load_classic(path)


def _load_classic(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import, and only this format needs it

    expanded_size = 0
    with path.open("rb") as file:
        for block_size in _iter_expanded_sizes(file):
            expanded_size += block_size
            check_expanded_size(path, expanded_size)
    variables: dict[str, Any] = loadmat(path, struct_as_record=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _iter_expanded_sizes(file: IO[bytes]) -> Iterator[int]:
    """Decompress the variables block by block, because the sizes that they state may be false."""
    byte_order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER_SIZE)[-2:])
    while byte_order and len(tag := file.read(8)) == 8:
        element_type, size = struct.unpack(f"{byte_order}II", tag)
        end, decompressor = file.tell() + size, zlib.decompressobj()
        while element_type == _COMPRESSED_ELEMENT and (
            block := file.read(min(_BLOCK_SIZE, end - file.tell()))
        ):
            yield len(decompressor.decompress(block))
        file.seek(end)


def _load_hdf5(path: Path) -> dict[str, Any]:
    import h5py  # slow to import, and only this format needs it

    with h5py.File(path, "r") as file:
        nodes: dict[str, Any] = {}
        file.visititems(nodes.__setitem__)  # does not follow links to other files
        datasets = {
            name.replace("/", "."): node
            for name, node in nodes.items()
            if isinstance(node, h5py.Dataset) and not name.startswith("#") and _is_numeric(node)
        }
        check_expanded_size(path, sum(map(_compute_loaded_size, datasets.values())))
        return {name: _read_dataset(dataset) for name, dataset in datasets.items()}


def _is_numeric(dataset: Any) -> bool:
    """Return whether `dataset` has numbers, which are stored in its own file."""
    is_number = dataset.dtype.kind in "fiu" or dataset.dtype.names == ("real", "imag")
    is_array = dataset.attrs.get("MATLAB_class") != b"char" and "MATLAB_empty" not in dataset.attrs
    return is_number and is_array and not (dataset.external or dataset.is_virtual)


def _compute_loaded_size(dataset: Any) -> int:
    """Return the bytes of the values and of one chunk, which is decompressed whole."""
    return int(dataset.nbytes + np.prod(dataset.chunks or 0, dtype=float) * dataset.dtype.itemsize)


def _read_dataset(dataset: Any) -> Any:
    values = np.asarray(dataset[()]).T  # MATLAB stores arrays by column
    return values["real"] if values.dtype.names else values
