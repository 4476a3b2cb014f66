"""Swisstom version 3 and Sentec LQ4 `.eit` files: a header, then records of I/Q readings.

The header's name, conditions and comments may identify the patient, and are never decoded.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from eitflow.io.readers.devices.records import SizedRecords, count_frames
from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import PRESETS, Rig
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.errors import InputError

_VOLTS_PER_COUNT = 2.048 / (2**20 * 360_000)  # EIDORS's estimate
_SWISSTOM_HEADER_SIZE = 2264
_SWISSTOM_SETTINGS = struct.Struct(">2024xf12xii")  # frame rate, skip, electrode count
_SWISSTOM_BLOCK_SIZES = struct.Struct("<28x7I4x")  # the last block contains the readings
_LQ4_SETTINGS = struct.Struct("<2428xf12xh2xh")
_LQ4_FRAME, _LQ4_EVENT = 0, 1
_LQ4_READINGS_OFFSET = 60 + 4 * (3 + 64)  # after the body position and the injection voltages
_YEAR_1_TO_1970_SECONDS = 62_135_596_800


def _read_swisstom(path: Path, options: ReadOptions) -> Recording:
    rate, rig = _parse_settings(read_head(path), _SWISSTOM_SETTINGS)
    records = SizedRecords(path, struct.Struct(">qI"), (1,), _SWISSTOM_HEADER_SIZE)
    length = count_frames(True for _ in records)
    return Recording(lambda: _iter_swisstom_frames(records, rig), length, rate, rig, True)


def _read_lq4(path: Path, options: ReadOptions) -> Recording:
    head = read_head(path)
    rate, rig = _parse_settings(head, _LQ4_SETTINGS)
    records = SizedRecords(path, struct.Struct("<qiI"), (2,), int.from_bytes(head[4:8], "little"))
    length = count_frames(kind == _LQ4_FRAME for (_, kind, _), _, _ in records)
    return Recording(lambda: _iter_lq4_frames(records, rig), length, rate, rig, True)


def _parse_settings(head: bytes, layout: struct.Struct) -> tuple[float | None, Rig]:
    if len(head) < layout.size:
        raise InputError(f"the Sentec header is truncated to {len(head)} bytes")
    rate, skip, electrode_count = layout.unpack_from(head)
    if not (8 <= electrode_count <= 64 and 0 <= skip < electrode_count - 1):
        raise InputError("the Sentec header is corrupt: its electrode count or skip is invalid")
    rig, step = PRESETS["sentec"], skip + 1
    if (skip, electrode_count) != (4, 32):
        rig = build_ring_rig(
            f"sentec-skip-{skip}",
            electrode_count,
            drive_step=step,
            measure_step=step,
            sign=-1,
            driven="blank",
        )
    return rate if 0 < rate < np.inf else None, rig


def _iter_swisstom_frames(records: SizedRecords, rig: Rig) -> Iterator[Frame]:
    layout = _SWISSTOM_BLOCK_SIZES
    for (milliseconds, _), payload_size, file in records:
        *skipped_sizes, readings_size = layout.unpack(file.read(layout.size).ljust(layout.size))
        if layout.size + sum(skipped_sizes) + readings_size > payload_size:
            yield Frame.from_fault("the frame's blocks exceed its size", milliseconds / 1000)
        else:
            file.seek(sum(skipped_sizes), 1)
            yield _read_frame(file, readings_size, rig, milliseconds / 1000)


def _iter_lq4_frames(records: SizedRecords, rig: Rig) -> Iterator[Frame]:
    event = None
    for (milliseconds, kind, _), payload_size, file in records:
        if kind == _LQ4_EVENT and payload_size >= 4:
            event = f"event {int.from_bytes(file.read(4), 'little', signed=True)}"
        elif kind == _LQ4_FRAME:
            file.seek(_LQ4_READINGS_OFFSET, 1)
            readings_size = min(payload_size - _LQ4_READINGS_OFFSET, 8 * rig.reading_count)
            if milliseconds > 1000 * _YEAR_1_TO_1970_SECONDS:
                milliseconds -= 1000 * _YEAR_1_TO_1970_SECONDS
            yield _read_frame(file, readings_size, rig, milliseconds / 1000, event)
            event = None


def _read_frame(
    file: IO[bytes], size: int, rig: Rig, time: float, event: str | None = None
) -> Frame:
    """Read `size` bytes of int32 (in-phase, quadrature) pairs."""
    if size != (expected_size := 8 * rig.reading_count):
        return Frame.from_fault(f"{size} bytes of readings, expected {expected_size}", time)
    counts = np.frombuffer(file.read(size), "<i4")
    return Frame(_VOLTS_PER_COUNT * counts[::2], time, event=event)


def _matches_lq4_header(head: bytes) -> bool:
    header_size = int.from_bytes(head[4:8], "little")
    return head.startswith(b"\4\0\0\0") and _LQ4_SETTINGS.size <= header_size < 2**20


SWISSTOM_FORMAT = FileFormat((".eit",), _read_swisstom, lambda head: head.startswith(b"\0\0\0\3\0"))
LQ4_FORMAT = FileFormat((".eit",), _read_lq4, _matches_lq4_header)
