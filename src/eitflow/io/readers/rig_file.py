"""Read a rig from a preset name or a file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from eitflow.io.readers.tables.delimited import DelimitedFile
from eitflow.io.readers.text import iter_lines
from eitflow.rigs import PRESETS, Rig, parse_rig
from eitflow.runtime.errors import InputError

MAX_FILE_BYTES = 16_000_000


def read_rig(name: str | Path) -> Rig:
    """Return the preset `name`, or read that file: a TOML or JSON rig, or an A, B, M, N table."""
    path = Path(name)
    if name in PRESETS or not (path.suffix or path.is_file()):
        return parse_rig(str(name))
    if not path.is_file():
        raise InputError(f"no such rig file: {path}")
    try:
        return parse_rig(_load_rig_object(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name}: {error}") from None


def _load_rig_object(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the rig file exceeds the limit of {MAX_FILE_BYTES} bytes")
    if (suffix := path.suffix.lower()) not in (".toml", ".json"):
        return {"abmn": _read_abmn_table(DelimitedFile(lambda: iter_lines(path)))}
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    return tomllib.loads(text) if suffix == ".toml" else json.loads(text)


def _read_abmn_table(file: DelimitedFile) -> list[list[float]]:
    table, column_order = [], [0, 1, 2, 3]
    for line_number, row in file:
        cells = [cell.strip().lower() for cell in row if cell.strip()]
        if sorted(cells) == list("abmn"):
            column_order = [cells.index(letter) for letter in "abmn"]
        elif len(cells) > 2 and file.is_numeric_row(cells):
            if len(cells) != 4:
                raise InputError(f"line {line_number} has {len(cells)} values; expected A, B, M, N")
            table.append(file.number_parser.parse_cells(cells)[column_order].tolist())
    return table
