"""Excel `.xlsx` workbooks: a sheet is read as a tab-separated table."""

import warnings
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from eitflow.io.readers.arrays.selection import (
    check_expanded_size,
    open_archive,
    translate_parser_errors,
)
from eitflow.io.readers.file_format import MIN_READING_COUNT, FileFormat, ReadOptions
from eitflow.io.readers.tables.reader import read_table
from eitflow.io.readers.text import SAMPLE_LINE_COUNT, NumberedLine
from eitflow.pipeline.recording import Recording
from eitflow.runtime.errors import InputError

MAX_ROWS = 2**20  # Excel's own limit
_BYTES_PER_LINE = 100  # Python's overhead


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    from openpyxl import load_workbook  # slow to import, and only this format needs it

    with translate_parser_errors("valid Excel"), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore", UserWarning)  # about styles and extensions
        with open_archive(file) as archive:
            # Only sheets are streamed; the other parts become objects of many times their size.
            sizes = (
                member.file_size * (1 if "worksheets/sheet" in member.filename else 20)
                for member in archive.infolist()
                if member.filename.endswith((".xml", ".rels"))
            )
            check_expanded_size(path, sum(sizes))
        with closing(load_workbook(file, read_only=True, data_only=True)) as workbook:
            lines = _read_lines(path, _select_sheet(workbook.worksheets, options.variable))
    return read_table(lines.__iter__, options)


def _select_sheet(sheets: list[Any], name: str | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state wrong ones
        if sheet.title == name:
            return sheet
    candidates = [sheet for sheet in sheets if _count_numbers(sheet) >= MIN_READING_COUNT]
    if name is None and len(candidates) <= 1:
        return (candidates or sheets)[0]
    content = f"no sheet '{name}'" if name else "several sheets of numbers"
    titles = ", ".join(sheet.title for sheet in (candidates or sheets)[:20])
    raise InputError(
        f"the file contains {content}; select one with `variable` (for a reference, use "
        f"FILE:NAME): {titles}"
    )


def _count_numbers(sheet: Any) -> int:
    rows = sheet.iter_rows(max_row=SAMPLE_LINE_COUNT, values_only=True)
    return sum(isinstance(value, int | float) for row in rows for value in row)


def _read_lines(path: Path, sheet: Any) -> list[NumberedLine]:
    rows, size, width = [], 0, 0
    for number, values in zip(range(1, MAX_ROWS + 1), sheet.values, strict=False):
        if not (line := "\t".join(map(_format_cell, values))).isspace() and line:
            rows.append((number, line, len(values)))
        width = max(width, len(values))
        size += len(line) + _BYTES_PER_LINE
        if number % 256 == 0:
            check_expanded_size(path, size + width * len(rows))
    # A workbook omits the empty cells at the end of a row.
    return [(number, line + "\t" * (width - count)) for number, line, count in rows]


def _format_cell(value: Any) -> str:
    if isinstance(value, str):
        return " ".join(value.replace('"', "").split())
    if isinstance(value, timedelta):
        return repr(value.total_seconds())
    return "" if value is None else str(value)


XLSX_FORMAT = FileFormat((".xlsx",), _read_recording)
