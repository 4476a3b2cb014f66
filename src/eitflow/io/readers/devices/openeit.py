"""OpenEIT's serial output: one frame per line, as `magnitudes: v, v, ...,`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import multimode

from eitflow.io.readers.file_format import FileFormat, ReadOptions
from eitflow.io.readers.number_parser import NumberParser
from eitflow.io.readers.text import SAMPLE_LINE_COUNT, NumberedRow, iter_lines
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import PRESETS, Rig
from eitflow.rigs.protocols import infer_adjacent_rig
from eitflow.runtime.errors import InputError

_FRAME_PREFIX = re.compile(r"magnitudes\s{0,9}[:=]", re.IGNORECASE)
_FIRST_FRAME = re.compile(_FRAME_PREFIX.pattern.encode() + rb"\W{0,20}\d", re.IGNORECASE)
_SEPARATORS = str.maketrans(',;"[]', "     ")


def _matches_header(head: bytes) -> bool:
    return b"\0" not in head and b"magnitudes" in head.lower() and bool(_FIRST_FRAME.search(head))


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    first_rows = islice(_iter_rows(path), SAMPLE_LINE_COUNT)
    reading_count = max(multimode(len(cells) for _, cells in first_rows), default=0)
    return Recording(
        lambda: (_parse_frame(*row, reading_count) for row in _iter_rows(path)),
        length=sum(bool(_FRAME_PREFIX.search(line)) for _, line in iter_lines(path)),
        rig=_find_default_rig(reading_count),
    )


def _iter_rows(path: Path) -> Iterator[NumberedRow]:
    for line_number, line in iter_lines(path):
        if prefix := _FRAME_PREFIX.search(line):
            yield line_number, line[prefix.end() :].translate(_SEPARATORS).split()


def _parse_frame(line_number: int, cells: list[str], reading_count: int) -> Frame:
    try:
        if len(cells) != reading_count:
            raise InputError(f"{len(cells)} values, expected {reading_count}; it is truncated")
        return Frame.from_values(NumberParser().parse_cells(cells))
    except InputError as error:
        return Frame.from_fault(f"line {line_number}: {error}")


def _find_default_rig(reading_count: int) -> Rig | None:
    for rig in (PRESETS["openeit"], PRESETS["openeit-32"]):
        if rig.reading_count == reading_count:
            return rig
    adjacent = infer_adjacent_rig(reading_count, "openeit-adjacent")
    return adjacent and replace(adjacent, magnitudes=True)


OPENEIT_FORMAT = FileFormat((), _read_recording, _matches_header)
