"""Dräger PulmoVista `.eit` files: a text header, then fixed-size binary frames.

Only the date and the frame rate are taken from the header, which also identifies the patient.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eitflow.io.readers.devices.goe import find_frame_rate
from eitflow.io.readers.devices.records import FixedRecords, convert_to_float64
from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.io.readers.timestamps import SECONDS_PER_DAY, ClockUnwrapper, parse_timestamp
from eitflow.pipeline.recording import Frame, Recording, estimate_frame_rate
from eitflow.rigs import PRESETS
from eitflow.runtime.errors import InputError

# The belt closes at the sternum, which lies between electrodes 16 and 1.
_RIG = replace(PRESETS["goe-mf2"], name="draeger", first_electrode_deg=78.75)
_FRAME_SIZES = {31: (4112,), 32: (3200, 5200), 51: (5495,)}  # sources disagree on format 32
_CHANNEL_NAMES = ("airway_pressure", "flow", "volume")
_MISSING_CHANNEL_VALUE = -1000
# Name: (dtype, offset). A format has the fields that fit in its frames.
_FIELDS = {
    "day_fraction": ("<f8", 0),
    "readings": ("(208,)<f8", 8),
    "corrections": ("(208,)<f8", 8 + 8 * 322),
    "ventilator": ("(3,2)<f4", 5161),
    "event": ("S30", 5429),
}
_READING_SCALE, _CORRECTION_SCALE = 0.00098242, 0.00019607  # EIDORS's empirical fit, to volts


def _matches_header(head: bytes) -> bool:
    return head[1:4] == b"\0\0\0" and b"---Draeger EIT-Software" in head[:80]


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    head = read_head(path)
    version, header_size = struct.unpack_from("<II", head)
    records = _find_records(path, version, offset := header_size + 8)
    midnight = _parse_date(head[:offset])
    first_frames = islice(_iter_frames(records, midnight), len(records.read_first_batch()))
    times = [frame.time for frame in first_frames if frame.time is not None]
    return Recording(
        lambda: _iter_frames(records, midnight),
        records.count_records(),
        find_frame_rate(head[:offset]) or estimate_frame_rate(times),
        _RIG,
        rig_is_stated=True,
    )


def _find_records(path: Path, version: int, offset: int) -> FixedRecords:
    """Return the records of the frame size at which the timestamps are plausible."""
    if version not in _FRAME_SIZES:
        raise InputError(f"Dräger's format {version} is unsupported; supported are 31, 32 and 51")
    for frame_size in _FRAME_SIZES[version]:
        records = FixedRecords(path, _build_frame_dtype(frame_size), offset)
        days = records.read_first_batch()["day_fraction"][:3]
        if ((days >= 0) & (days < 1e5)).all() and (np.diff(days) % 1 < 1e-3).all():
            return records
    raise InputError(f"the frames lack the timestamps of Dräger's format {version}")


def _build_frame_dtype(frame_size: int) -> np.dtype[Any]:
    fields = {
        name: (dtype, offset)
        for name, (dtype, offset) in _FIELDS.items()
        if offset + np.dtype(dtype).itemsize <= frame_size
    }
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": frame_size}
    )


def _parse_date(header: bytes) -> float:
    """Return the Unix time at which the recording's first day starts, or 0 if it has no date."""
    if match := re.search(rb"\nDate: +(\d\d\.\d\d\.\d{4})", header):
        with suppress(InputError):
            return parse_timestamp(match[1].decode())
    return 0.0


def _iter_frames(records: FixedRecords, midnight: float) -> Iterator[Frame]:
    clock, previous_text = ClockUnwrapper(), b""
    for batch in records.iter_batches():
        for readings, day_fraction, channels, text in _decode_batch(batch):
            time = None
            if 0 <= day_fraction < 1e5:
                time = midnight + clock.unwrap_time(day_fraction % 1 * SECONDS_PER_DAY)
            # The device may repeat an event's text in the frames that follow it.
            event = text.decode("latin-1").strip("\0 ") if text != previous_text else None
            previous_text = text
            yield Frame.from_values(readings, time, event=event or None, channels=channels)


def _decode_batch(batch: NDArray[Any]) -> Iterator[tuple[Any, float, dict[str, float], bytes]]:
    """Return each frame's readings, time of day, ventilator channels and event text."""
    fields = batch.dtype.names or ()
    with np.errstate(invalid="ignore"):
        readings = _READING_SCALE * batch["readings"]
        if "corrections" in fields:
            readings -= _CORRECTION_SCALE * batch["corrections"]
    times = batch["day_fraction"].tolist()
    if "event" not in fields:
        return zip(readings, times, repeat({}), repeat(b""))
    samples = convert_to_float64(batch["ventilator"])
    samples[~np.isfinite(samples) | (samples <= _MISSING_CHANNEL_VALUE)] = np.nan
    channels = [dict(zip(_CHANNEL_NAMES, row, strict=True)) for row in samples.mean(2).tolist()]
    return zip(readings, times, channels, batch["event"].tolist(), strict=True)


DRAEGER_FORMAT = FileFormat((".eit",), _read_recording, _matches_header)
