"""Goe-MF II `.get` files: 256 float32 values per frame, of which the first 208 are readings.

Dräger's `.get` files have a text header before the same frames.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eitflow.io.readers.devices.reciprocity import (
    find_independent_readings,
    find_independent_sources,
)
from eitflow.io.readers.devices.records import FixedRecords, convert_to_float64
from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import PRESETS
from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError

_RIG = PRESETS["goe-mf2"]
_FRAME_DTYPE = np.dtype([("readings", "<f4", 208), ("auxiliary", "<f4", 48)])
_DRAEGER_SIGNATURE = b"---Draeger EIT-Software"


def _read_goe(path: Path, options: ReadOptions) -> Recording:
    if read_head(path)[: _FRAME_DTYPE.itemsize].isascii():
        raise _build_format_error()
    settings_path = path.with_suffix(".PRL" if path.suffix.isupper() else ".prl")
    settings = read_head(settings_path) if settings_path.is_file() else b""
    return _build_recording(FixedRecords(path, _FRAME_DTYPE), find_frame_rate(settings))


def _read_draeger(path: Path, options: ReadOptions) -> Recording:
    head = read_head(path)
    if not (header_end := re.search(rb"(\r?\n){3}", head)):
        raise InputError("the Dräger header is truncated: it does not end in two empty lines")
    records = FixedRecords(path, _FRAME_DTYPE, header_end.end())
    return _build_recording(records, find_frame_rate(head[: header_end.end()]))


def find_frame_rate(settings: bytes) -> float | None:
    """Return the value of `Framerate = 13` or `Framerate [Hz]: 20` in `settings`."""
    pattern = rb"frame ?rate(?: \[Hz\])?\s{0,40}[=:]\s{0,40}(\d{1,6}([.,]\d{1,9})?)"
    match = re.search(pattern, settings, re.IGNORECASE)
    return float(match[1].replace(b",", b".")) or None if match else None


def _build_recording(records: FixedRecords, rate: float | None) -> Recording:
    readings = convert_to_float64(records.read_first_batch()["readings"])
    if Frame.from_values(readings[0]).fault:
        raise _build_format_error()
    sources: Indices = np.arange(_RIG.reading_count)
    if readings.any() and not readings[:, ~find_independent_readings(_RIG)].any():
        # The 104-reading mode runs faster than the rate that its settings file states.
        sources, rate = find_independent_sources(_RIG), None
    return Recording(
        lambda: _iter_frames(records, sources, rate), records.count_records(), rate, _RIG
    )


def _iter_frames(records: FixedRecords, sources: Indices, rate: float | None) -> Iterator[Frame]:
    batches = (convert_to_float64(b["readings"][:, sources]) for b in records.iter_batches())
    for index, readings in enumerate(row for batch in batches for row in batch):
        yield Frame.from_values(readings, index / rate if rate else None)


def _build_format_error() -> InputError:
    return InputError("the file is not a Goe-MF II recording (256 binary floats per frame)")


GOE_FORMAT = FileFormat((".get",), _read_goe)
DRAEGER_GET_FORMAT = FileFormat((), _read_draeger, lambda head: head.startswith(_DRAEGER_SIGNATURE))
