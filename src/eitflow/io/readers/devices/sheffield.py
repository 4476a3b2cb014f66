"""Sheffield Mark 1 `.RAW` files: 104 float32 values per frame, one for each reciprocal pair."""

from collections.abc import Iterator
from dataclasses import replace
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
from eitflow.runtime.errors import InputError

_RIG = replace(PRESETS["eidors"], name="sheffield", magnitudes=True)
_FRAME_DTYPE = np.dtype([("readings", "<f4", 104)])
# The hardware's attenuation, by the distance from the driving pair to the sensing pair.
_GAINS = np.array([0, 0, 849, 213, 87, 45, 28, 21, 19, 21, 28, 45, 87, 213, 849])


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    records = FixedRecords(path, _FRAME_DTYPE)
    if read_head(path)[: _FRAME_DTYPE.itemsize].isascii() or next(_iter_frames(records)).fault:
        raise InputError("the file is not a Sheffield recording (104 binary floats per frame)")
    return Recording(
        lambda: _iter_frames(records), records.count_records(), rig=_RIG, rig_is_stated=True
    )


def _iter_frames(records: FixedRecords) -> Iterator[Frame]:
    stored_indices = np.cumsum(find_independent_readings(_RIG)) - 1
    sources = stored_indices[find_independent_sources(_RIG)]
    gains = _GAINS[np.abs(_RIG.measure.argmin(axis=1) - _RIG.drive.argmax(axis=1))]
    for batch in records.iter_batches():
        yield from map(Frame.from_values, gains * convert_to_float64(batch["readings"][:, sources]))


SHEFFIELD_FORMAT = FileFormat((".raw",), _read_recording)
