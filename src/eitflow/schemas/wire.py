"""Message encoding. In msgpack, an array is the map {"dtype", "shape", "data"}."""

from typing import Any

import msgpack
import numpy as np
import orjson

from eitflow.runtime.errors import InputError

MSGPACK = "application/msgpack"
_ARRAY_KEYS = {"dtype", "shape", "data"}
_DTYPES = ("<f4", "<f8")


def to_msgpack(message: Any) -> bytes:
    """Encode `message`, which may contain float arrays, as msgpack."""
    packed: bytes = msgpack.packb(message, default=_pack_array)
    return packed


def from_msgpack(data: bytes) -> Any:
    """Decode `data`, with arrays as read-only views. Raise InputError if it is malformed."""
    try:
        return msgpack.unpackb(data, object_hook=_unpack_array)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the body is not valid msgpack: {str(error) or 'it is malformed'}"
        ) from None


def to_json(message: Any) -> bytes:
    """Encode `message`, which may contain arrays, as JSON. NaN becomes null."""
    return orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)


def from_json(data: bytes | str) -> Any:
    """Decode `data`. Raise InputError if it is malformed."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"the body is not valid JSON: {error}. "
            "JSON has no NaN or Infinity: send finite numbers, and null for a missing reading"
        ) from None


def _pack_array(array: np.ndarray) -> dict[str, Any]:
    array = array.real  # of complex readings, the in-phase part
    dtype = "<f4" if array.dtype == np.float32 else "<f8"
    return {"dtype": dtype, "shape": array.shape, "data": array.astype(dtype, copy=False).tobytes()}


def _unpack_array(item: dict[str, Any]) -> Any:
    if item.keys() != _ARRAY_KEYS:
        return item
    if item["dtype"] not in _DTYPES:
        raise ValueError(f"an array's dtype must be one of {_DTYPES}")
    return np.frombuffer(item["data"], item["dtype"]).reshape(item["shape"])
