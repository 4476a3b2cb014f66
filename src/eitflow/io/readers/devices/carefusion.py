"""CareFusion `.eit` files: a UTF-16 XML header, then records of readings, images and waveforms."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from eitflow.io.readers.devices.records import SizedRecords, convert_to_float64, count_frames
from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import PRESETS
from eitflow.runtime.errors import InputError

_RIG = replace(PRESETS["goe-mf2"], name="carefusion")
_RECORD_PREFIX = struct.Struct("<6I")  # kind, channel, sequence, item size, item count, unknown
_FRAME_KIND = 3
_FRAME_BYTES = 256 * 4
_READINGS = slice(47, 255)


def _matches_header(head: bytes) -> bool:
    return head.startswith(b"\xff\xfe") and "<EIT_File>".encode("utf-16-le") in head


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    header = read_head(path).decode("utf-16", errors="replace")
    if not (header_size := re.search(r"<Header>\s*(\d{1,9})", header)):
        raise InputError("the CareFusion header is truncated, or has no <Header> size")
    records = SizedRecords(path, _RECORD_PREFIX, (3, 4), int(header_size[1]))
    length = count_frames(fields[0] == _FRAME_KIND for fields, _, _ in records)
    if not length:
        raise InputError("the CareFusion file contains only images or waveforms, and no voltages")
    return Recording(lambda: _iter_frames(records), length, rig=_RIG, rig_is_stated=True)


def _iter_frames(records: SizedRecords) -> Iterator[Frame]:
    for fields, size, file in records:
        if fields[0] == _FRAME_KIND and size == _FRAME_BYTES:
            values = np.frombuffer(file.read(size), "<f4")[_READINGS]
            yield Frame.from_values(convert_to_float64(values))
        elif fields[0] == _FRAME_KIND:
            yield Frame.from_fault(f"the frame has {size} bytes, expected {_FRAME_BYTES}")


CAREFUSION_FORMAT = FileFormat((".eit",), _read_recording, _matches_header)
