"""Parse a table's data lines into numbers, in batches."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from eitflow.io.readers.number_parser import is_missing
from eitflow.io.readers.tables.data_lines import DataLines
from eitflow.io.readers.text import NumberedLine
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError


class TableRow(NamedTuple):
    line_number: int
    values: Array
    """(column,): the in-phase readings, infinite where a cell is invalid."""
    time: float | None = None
    fault: str | None = None


def compute_in_phase(magnitudes: Array, phases: Array) -> Array:
    """Return `magnitudes` × cos(`phases`), in radians. Invalid values stay infinite."""
    is_invalid = np.isinf(magnitudes) | np.isinf(phases)
    return np.where(is_invalid, np.inf, magnitudes * np.cos(np.where(is_invalid, 0, phases)))


def iter_rows(lines: DataLines) -> Iterator[TableRow]:
    """Yield a row for each of `lines`, with a `fault` if it is invalid."""
    columns = lines.columns
    indices, count = columns.readings + columns.phases, len(columns.readings)
    parse_time = columns.time.create_parser(lines.file.number_parser)
    for batch in lines.iter_batches():
        values, faults = _parse_batch(lines, batch, indices)
        if columns.phases:
            values = compute_in_phase(values[:, :count], columns.phase_scale * values[:, count:])
        times: list[float | None] = [None] * len(batch)
        if columns.time.indices:
            _parse_times(lines, batch, parse_time, times, faults)
        yield from map(TableRow, [number for number, _ in batch], values, times, faults)


def _parse_batch(
    lines: DataLines, batch: list[NumberedLine], indices: list[int]
) -> tuple[Array, list[str | None]]:
    """Return the (line, column) values at `indices`, and each line's fault."""
    texts, delimiter = [line for _, line in batch], lines.file.delimiter
    if lines.file.number_parser.has_decimal_comma and delimiter != ",":
        texts = [text.replace(",", ".") for text in texts]
    # NumPy's parser is fast, but takes only plain numbers. It checks widths only without usecols.
    usecols = None if indices == list(range(lines.width)) else indices
    if usecols is None or all(map(lines.has_expected_width, texts)):
        with suppress(ValueError):
            values = np.loadtxt(
                texts, delimiter=delimiter, usecols=usecols, comments=None, quotechar='"', ndmin=2
            )
            if values.shape == (len(texts), len(indices)):
                return values, [None] * len(batch)
    rows, faults = zip(*(_parse_line(lines, *line, indices) for line in batch), strict=True)
    return np.array(rows), list(faults)


def _parse_line(
    lines: DataLines, number: int, line: str, indices: list[int]
) -> tuple[Array, str | None]:
    cells, parser = lines.file.split_line(line), lines.file.number_parser
    is_truncated = len(cells) <= max(*indices, *lines.columns.time.indices, 0)
    if is_truncated or not all(map(is_missing, cells[lines.width :])):
        cause = "it is truncated" if is_truncated else "a line break may be missing"
        fault = f"line {number}: {len(cells)} cells, expected {lines.width}; {cause}"
        return np.full(len(indices), np.inf), fault
    selected = [cells[index] for index in indices]
    try:
        return parser.parse_cells(selected), None
    except InputError as error:
        values = [np.inf if value is None else value for value in map(parser.parse_cell, selected)]
        return np.array(values), f"line {number}: {error}"


def _parse_times(
    lines: DataLines,
    batch: list[NumberedLine],
    parse_time: Callable[[list[str]], float | None],
    times: list[float | None],
    faults: list[str | None],
) -> None:
    """Fill in `times`, and add to `faults` where a time is invalid."""
    last_index = max(lines.columns.time.indices)
    for index, (number, line) in enumerate(batch):
        if len(cells := lines.file.split_line(line, last_index + 1)) > last_index:
            try:
                times[index] = parse_time(cells)
            except InputError as error:
                faults[index] = faults[index] or f"line {number}: {error}"
