"""Assemble a table's rows into frames, for each arrangement."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, zip_longest
from typing import TypeVar

import numpy as np

from eitflow.io.readers.file_format import ReadOptions
from eitflow.io.readers.layout import TableLayout
from eitflow.io.readers.tables.columns import is_index_sequence
from eitflow.io.readers.tables.rows import TableRow, compute_in_phase
from eitflow.io.readers.text import NumberedLine
from eitflow.pipeline.recording import Frame
from eitflow.rigs import MAX_READINGS
from eitflow.runtime.errors import InputError

LineT = TypeVar("LineT", NumberedLine, TableRow)


def convert_row(row: TableRow) -> Frame:
    if row.fault:
        return Frame.from_fault(row.fault, row.time)
    return Frame.from_values(row.values, row.time)


def iter_row_pair_frames(rows: Iterator[TableRow], layout: TableLayout) -> Iterator[Frame]:
    """Yield a frame for every two `rows`, which have the two roles of `layout`."""
    (value_index, *_), phase_indices = layout.select_parts([0, 1])
    for pair in zip_longest(rows, rows):
        if pair[1] is None:
            yield Frame.from_fault(f"line {pair[0].line_number}: the pair is truncated to one row")
            continue
        row = pair[value_index]._replace(fault=pair[0].fault or pair[1].fault)
        for index in phase_indices:
            phases = layout.phase_scale * pair[index].values
            row = row._replace(values=compute_in_phase(row.values, phases))
        yield convert_row(row)


def iter_blocks(lines: Iterable[LineT], height: int, is_separated: bool) -> Iterator[list[LineT]]:
    """Yield `height` lines at a time. If `is_separated`, any skipped line also ends a block."""
    block: list[LineT] = []
    for line in lines:
        if len(block) == height or (is_separated and block and line[0] > block[-1][0] + 1):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def convert_block(block: list[TableRow], height: int) -> Frame:
    if len(block) < height:
        fault = f"line {block[0].line_number}: the block is truncated to {len(block)} lines"
        return Frame.from_fault(f"{fault}, expected {height}", block[0].time)
    if faulty_row := next((row for row in block if row.fault), None):
        return convert_row(faulty_row)
    return Frame.from_values(np.concatenate([row.values for row in block]), block[0].time)


def read_column_frames(row_iterator: Iterator[TableRow], options: ReadOptions) -> list[Frame]:
    """Return a frame for each column. A first row of frame numbers or times is not a reading."""
    rows = list(islice(row_iterator, MAX_READINGS + 2))
    if len(rows) > MAX_READINGS + 1:
        raise InputError(f"the table's columns exceed the limit of {MAX_READINGS} readings")
    times: list[float | None] = [None] * len(rows[0].values)
    if options.is_frame_size(len(rows) - 1) and not options.is_frame_size(len(rows)):
        first_row = rows[0].values.tolist()
        if is_index_sequence(first_row):
            rows.pop(0)
        elif len(first_row) > 2 and all(a < b < np.inf for a, b in pairwise(first_row)):
            times = rows.pop(0).values.tolist()
    frames = []
    for column, time in zip(np.transpose([row.values for row in rows]), times, strict=True):
        fault = next((rows[index].fault for index in np.flatnonzero(np.isinf(column))), None)
        frames.append(Frame.from_fault(fault, time) if fault else Frame.from_values(column, time))
    return frames
