"""Detect which columns of a table contain readings, and which contain the time."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eitflow.io.readers.file_format import MIN_READING_COUNT, ReadOptions
from eitflow.io.readers.layout import RADIANS_PER_UNIT, TableLayout
from eitflow.io.readers.number_parser import NumberParser
from eitflow.io.readers.tables.labels import is_failed_reading
from eitflow.io.readers.tables.time_column import (
    TimeColumns,
    describe_time_columns,
    find_named_time_columns,
    split_words,
)
from eitflow.runtime.errors import InputError

_METADATA_NAME = re.compile(
    r"(^|[^a-z])(t|ts|s|ms|secs?|seconds|millis|elapsed|epoch)([^a-z0-9]|$)|time|date|datum|zeit"
    r"|^\W*(|i|n|no|nr|id|idx|seq|index|frame|sample|unnamed\W+\d+)\W*$"
)
_ACCOUNTING_NUMBER = re.compile(r"\([\d.,]+\)|[\d.,]+-")
_ROLE_BY_WORD = {
    **dict.fromkeys(("re", "real", "vr", "inphase"), "re"),
    **dict.fromkeys(("im", "imag", "imaginary", "vi", "q", "quadrature"), "im"),
    **dict.fromkeys(("mag", "magnitude", "amp", "amplitude", "abs", "modulus"), "mag"),
    **dict.fromkeys(("phase", "ph", "phi", "angle", "arg", "theta", "deg", "rad"), "phase"),
}


@dataclass(frozen=True)
class ColumnLayout:
    """Column indices. A reading is its cell, times the cosine of its phase if it has one."""

    readings: list[int]
    time: TimeColumns
    phases: list[int] = field(default_factory=list)
    phase_scale: float = 1.0
    """Radians per unit of the phases."""
    has_named_parts: bool = False
    """Whether the header says which columns are real parts or magnitudes."""


def is_index_sequence(values: Sequence[float | None]) -> bool:
    """Return whether `values` is 0, 1, 2, ... or 1, 2, 3, ..., like row or column numbers."""
    return any(list(values) == list(range(start, start + len(values))) for start in (0, 1))


def detect_columns(
    names: list[str], rows: list[list[str]], parser: NumberParser, options: ReadOptions
) -> ColumnLayout:
    """Infer the layout from the header's `names`, if any, and the first `rows`, of equal length."""
    columns = _detect_from_header(names, rows, parser, options) if names else None
    if columns is None or not columns.readings:
        columns = _detect_from_values(rows, parser, options)
    readings = [c for c in columns.readings if not _is_text_column([r[c] for r in rows], parser)]
    if options.layout and options.layout.roles and options.layout.arrangement != "row-pairs":
        return _apply_roles(replace(columns, readings=readings), rows, options.layout)
    if columns.phases:
        scale = _find_phase_scale(names, rows, columns.phases, parser)
        return replace(columns, phase_scale=scale)
    return replace(columns, readings=readings)


def _apply_roles(columns: ColumnLayout, rows: list[list[str]], layout: TableLayout) -> ColumnLayout:
    """Assign the roles to all columns if there is one for each, or else to the readings."""
    filled = [c for c in range(len(rows[0])) if any(row[c].strip() for row in rows)]
    indices = filled if len(filled) == len(layout.roles) else columns.readings
    readings, phases = layout.select_parts(indices)
    return ColumnLayout(readings, columns.time, phases, layout.phase_scale)


def _is_text_column(cells: list[str], parser: NumberParser) -> bool:
    """Return whether `cells` are notes. Failed or malformed readings are not."""
    is_text = (
        parser.parse_cell(cell) is None
        and not (is_failed_reading(cell) or _ACCOUNTING_NUMBER.fullmatch(cell.strip()))
        for cell in filter(str.strip, cells)
    )
    return len(cells) > 1 and any(map(str.strip, cells)) and all(is_text)


def _detect_from_header(
    names: list[str], rows: list[list[str]], parser: NumberParser, options: ReadOptions
) -> ColumnLayout:
    has_stated_roles = options.layout and options.layout.roles
    roles = [None if has_stated_roles else _find_role(name) for name in names]
    if "q" in map(str.lower, names) and not has_stated_roles:  # otherwise, I is an index
        roles = ["re" if n.lower() == "i" else role for n, role in zip(names, roles, strict=True)]
    by_role = {role: [c for c, other in enumerate(roles) if other == role] for role in set(roles)}
    candidates = [c for c, role in enumerate(roles) if role not in ("im", "phase")]
    # Readings usually share a name template (v1, v2, ...) that no other column has.
    templates = {c: re.sub(r"\d+", "0", names[c].strip().lower()) for c in candidates}
    counts = Counter(templates.values() or [""])
    template, count = counts.most_common(1)[0]
    named_parts = by_role.get("re") or by_role.get("mag", [])
    is_paired = len(named_parts) in (len(by_role.get(r, [])) for r in ("im", "phase"))
    if named_parts and is_paired and len(named_parts) >= count:
        readings = named_parts
    elif template and options.is_frame_size(count):
        selected = {t for t in counts if counts[t] == count} if has_stated_roles else {template}
        readings = [c for c in candidates if templates[c] in selected]
    else:
        readings = [c for c in candidates if not _METADATA_NAME.search(names[c][:200].lower())]
    others = {c: names[c] for c in sorted(set(candidates) - set(readings))}
    time = find_named_time_columns(others, rows, parser)
    phases = by_role.get("phase", []) if "re" not in by_role else []
    phases = _sort_by_number(phases, names) if len(phases) == len(readings) else []
    has_named_parts = bool(phases) or readings == named_parts
    return ColumnLayout(_sort_by_number(readings, names), time, phases, 1.0, has_named_parts)


def _find_role(name: str) -> str | None:
    words = split_words(re.sub(r"in\W?phase", "inphase", name, flags=re.IGNORECASE))
    return next((_ROLE_BY_WORD[word] for word in words if word in _ROLE_BY_WORD), None)


def _sort_by_number(columns: list[int], names: list[str]) -> list[int]:
    """Sort `columns` by the one number in which their names differ, if they have one."""
    templates = {re.sub(r"\d+", "0", names[column].strip().lower()) for column in columns}
    if len(templates) != 1 or templates.pop().count("0") != 1:
        return columns
    return sorted(columns, key=lambda column: int(re.findall(r"\d{1,9}", names[column])[0]))


def _find_phase_scale(
    names: list[str], rows: list[list[str]], phases: list[int], parser: NumberParser
) -> float:
    if unit := re.search(r"deg|°|grad|rad", names[phases[0]].lower()):
        return RADIANS_PER_UNIT["rad" if unit[0] == "rad" else "deg"]
    values = np.array([parser.parse_cell(row[c]) for row in rows for c in phases], dtype=float)
    if (np.abs(values) > 2 * np.pi + 0.01).any():
        return RADIANS_PER_UNIT["deg"]
    arrangement = "columns" if len(phases) < MIN_READING_COUNT else "rows"
    is_in_halves = len(phases) > 1 and phases[1] == phases[0] + 1
    is_first = not any(_find_role(name) == "mag" for name in names[: phases[0]])
    prefix, roles = "halves" if is_in_halves else arrangement, "{},mag" if is_first else "mag,{}"
    raise InputError(
        f"the phases may be in radians or degrees; set `layout` {prefix}:{roles.format('rad')} "
        f"or `layout` {prefix}:{roles.format('deg')}"
    )


def _detect_from_values(
    rows: list[list[str]], parser: NumberParser, options: ReadOptions
) -> ColumnLayout:
    """Drop empty trailing columns, then leading columns of text, row numbers or times."""
    is_frame_size = options.is_frame_size
    start, width = 0, len(rows[0])
    filled_stop = next((c + 1 for c in range(width)[::-1] if any(r[c].strip() for r in rows)), 1)
    # Empty cells at the end are missing readings, if they complete a frame.
    stop = next(filter(is_frame_size, range(filled_stop, width + 1)), filled_stop)
    if any(is_frame_size(filled_stop - key_count) for key_count in (1, 2)):
        stop = filled_stop
    time: list[int] = []
    while (count := stop - start) > 1:
        cells = [row[start] for row in rows]
        values = [parser.parse_cell(cell) for cell in cells]
        is_extra = not _is_row_size(count, options) and any(
            _is_row_size(count - extra_count, options) for extra_count in (1, 2)
        )
        if all(value is None for value in values) and not is_failed_reading(cells[0]):
            time += [start] if re.search(r"\d[-:/.]\d", cells[0]) else []
        elif not any(map(str.strip, cells)) or (len(rows) > 1 and is_index_sequence(values)):
            if is_frame_size(count):
                break
        elif is_extra and not time and (numbers := [v for v in values if v]) == sorted(numbers):
            time = [start]
        else:
            break
        start += 1
    return ColumnLayout(list(range(start, stop)), describe_time_columns(time, rows, parser))


def _is_row_size(count: int, options: ReadOptions) -> bool:
    """Return whether `count` cells are a frame, of real or of complex readings."""
    return options.is_frame_size(count) or (count % 2 == 0 and options.is_frame_size(count // 2))
