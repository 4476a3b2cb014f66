"""Manchester LCT text: `#` header lines, then a row per reading of Vr, Vi and the current."""

import re
from itertools import islice
from pathlib import Path

from eitflow.io.readers.file_format import FileFormat, ReadOptions, read_head
from eitflow.io.readers.number_parser import NumberParser
from eitflow.io.readers.text import iter_lines
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs.presets import find_adjacent_rig
from eitflow.runtime.errors import InputError

_LENGTH = re.compile(rb"^# ?Length,? *(\d{1,4})\b", re.MULTILINE)
_COLUMN_COUNT = 3


def _matches_header(head: bytes) -> bool:
    return b"#MEAS" in head[:16] and bool(_LENGTH.search(head))


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    head = read_head(path)
    reading_count = int(_LENGTH.findall(head)[0])
    data_lines = (line for _, line in iter_lines(path) if not line.lstrip().startswith("#"))
    rows = [line.split() for line in islice(data_lines, reading_count + 2)]
    if len(rows) == reading_count + 1:  # the device may repeat the last row
        rows.pop()
    if len(rows) != reading_count or any(len(row) != _COLUMN_COUNT for row in rows):
        raise InputError(
            f"the header states {reading_count} rows of {_COLUMN_COUNT} values; "
            "the file is truncated, or has other rows"
        )
    cells = [row[0] for row in rows]
    frame = Frame.from_values(NumberParser(cells).parse_cells(cells))
    is_adjacent = re.search(rb"#Strategy, *Adjacent", head, re.IGNORECASE)
    rig = find_adjacent_rig(reading_count) if is_adjacent else None
    return Recording(lambda: iter([frame]), length=1, rig=rig)


MANCHESTER_FORMAT = FileFormat((), _read_recording, _matches_header)
