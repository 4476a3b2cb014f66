"""Sciospec `.eit` files: text, one frame per file.

After the header, each injection has a line with its two channels, then a line per frequency.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import islice
from math import ceil
from pathlib import Path

import numpy as np

from eitflow.io.readers.devices.sciospec_header import DIFFERENTIAL, SINGLE_ENDED, SciospecHeader
from eitflow.io.readers.file_format import FileFormat, ReadOptions
from eitflow.io.readers.number_parser import NumberParser
from eitflow.io.readers.text import NumberedLine, iter_lines
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import Rig, parse_rig
from eitflow.rigs.protocols import apply_driven_policy, build_dipoles
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError

MAX_LINES = 20_000
MAX_CHANNEL = 256

Injections = tuple[tuple[int, int], ...]
"""The source and sink electrode indices of each injection."""


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    lines = list(islice(iter_lines(path), MAX_LINES)) or [(1, "")]
    header = SciospecHeader.from_lines({number - lines[0][0]: text for number, text in lines})
    if header.measure_mode not in (SINGLE_ENDED, DIFFERENTIAL):
        raise InputError(
            f"measure mode {header.measure_mode} is unknown; record single-ended readings"
        )
    body = [line for line in lines if line[0] >= lines[0][0] + header.line_count]
    block_size = header.frequency_count + 1
    pairs = [_parse_channel_pair(*line) for line in body[::block_size]]
    channels = header.connected_channels or _infer_channels(pairs)
    if not {channel for pair in pairs for channel in pair} <= set(channels):
        raise InputError("an injection names a channel that is not connected; the file is corrupt")
    injections = tuple((channels.index(source), channels.index(sink)) for source, sink in pairs)
    if len(body) % block_size or _is_incomplete_cycle(injections, len(channels)):
        raise InputError(f"the file is truncated after line {lines[-1][0]}")
    rig = _build_rig(injections, len(channels), header.measure_mode)
    data_lines = body[_select_frequency(header, options) :: block_size]
    frame = Frame.from_values(_parse_potentials(data_lines, header, channels), header.time)
    return Recording(lambda: iter([frame]), 1, header.frame_rate, rig, rig_is_stated=True)


def _select_frequency(header: SciospecHeader, options: ReadOptions) -> int:
    choices = [str(index + 1) for index in range(min(header.frequency_count, MAX_LINES))]
    if (choice := options.variable or "1") not in choices:
        raise InputError(
            f"`variable` must be a frequency number from 1 to {header.frequency_count}"
        )
    return int(choice)


def _parse_channel_pair(line_number: int, text: str) -> tuple[int, int]:
    with suppress(ValueError):
        source, sink = map(int, text.split())
        if 0 < source <= MAX_CHANNEL and 0 < sink <= MAX_CHANNEL:
            return source, sink
    raise InputError(f"line {line_number} should name two channels; it is truncated or corrupt")


def _infer_channels(pairs: list[tuple[int, int]]) -> list[int]:
    """Return the channels up to the last that is driven, rounded up to a multiple of 8."""
    return list(range(1, 1 + 8 * ceil(max(map(max, pairs)) / 8)))


def _is_incomplete_cycle(injections: Injections, electrode_count: int) -> bool:
    """Detect truncation from the injection sequence, because the header has no injection count."""
    is_sequential = [source for source, _ in injections] == list(range(len(injections)))
    driven_electrodes = {electrode for pair in injections for electrode in pair}
    return is_sequential and len(driven_electrodes) < electrode_count


def _parse_potentials(
    lines: list[NumberedLine], header: SciospecHeader, channels: list[int]
) -> Array:
    """Return the in-phase parts of `channels`, from `lines` of (real, imaginary) pairs."""
    rows = [text.replace(",", ".").split() for _, text in lines]
    pair_count = max(map(len, rows)) // 2
    default_channels = channels if pair_count == len(channels) else list(range(1, pair_count + 1))
    data_channels = header.data_channels or default_channels
    if not set(channels) <= set(data_channels):
        raise InputError("the data lines lack a connected channel; the file is truncated")
    for (line_number, _), row in zip(lines, rows, strict=True):
        if len(row) != (count := 2 * len(data_channels)):
            raise InputError(
                f"line {line_number}: {len(row)} values, expected {count}; it is truncated"
            )
    indices = [2 * data_channels.index(channel) for channel in channels]
    return NumberParser().parse_cells([row[index] for row in rows for index in indices])


@lru_cache(maxsize=8)
def _build_rig(injections: Injections, electrode_count: int, measure_mode: int) -> Rig:
    electrodes = np.arange(electrode_count)
    measure: Array = np.eye(electrode_count)
    if measure_mode == DIFFERENTIAL:
        measure = build_dipoles(electrodes, electrodes + 1, electrode_count)
    sources, sinks = np.transpose(injections)
    drive = build_dipoles(sources, sinks, electrode_count)
    rig = parse_rig({"name": "sciospec", "drive": drive, "measure": measure})
    return apply_driven_policy(rig, "blank")


SCIOSPEC_FORMAT = FileFormat((".eit",), _read_recording)
