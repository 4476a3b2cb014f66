"""Read delimited text as a recording, in the layout that is stated or detected."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from eitflow.io.readers.file_format import FileFormat, ReadOptions
from eitflow.io.readers.layout import TableLayout
from eitflow.io.readers.tables.data_lines import DataLines
from eitflow.io.readers.tables.delimited import SAMPLE_CELL_COUNT, DelimitedFile
from eitflow.io.readers.tables.detection import TableSample
from eitflow.io.readers.tables.frames import (
    convert_block,
    convert_row,
    iter_blocks,
    iter_row_pair_frames,
    read_column_frames,
)
from eitflow.io.readers.tables.rows import iter_rows
from eitflow.io.readers.text import NumberedLine, iter_lines
from eitflow.pipeline.recording import Frame, Recording, estimate_frame_rate
from eitflow.runtime.errors import InputError

SAMPLE_FRAME_COUNT = 50

FrameSource = tuple[Callable[[], Iterator[Frame]], int]
"""A function that yields the frames, and their count."""


def read_table(open_lines: Callable[[], Iterator[NumberedLine]], options: ReadOptions) -> Recording:
    """Read the table whose lines `open_lines` yields at each call."""
    lines = DataLines(DelimitedFile(open_lines), options)
    rows = list(islice(iter_rows(lines), max(8, SAMPLE_CELL_COUNT // lines.width)))
    if not rows:
        raise InputError("the file contains no table of numbers")
    sample = TableSample(lines, rows, sum(map(len, lines.iter_batches())), options)
    frames, length = _create_frame_source(
        sample, options.layout or TableLayout(sample.detect_arrangement())
    )
    summaries = [(frame.fault, frame.time) for frame in islice(frames(), SAMPLE_FRAME_COUNT)]
    if all(fault for fault, _ in summaries):
        raise InputError(str(summaries[0][0]))
    return Recording(
        frames, length, estimate_frame_rate([t for _, t in summaries if t is not None])
    )


def _create_frame_source(sample: TableSample, layout: TableLayout) -> FrameSource:
    lines = sample.lines
    if layout.arrangement == "columns":
        frames = read_column_frames(iter_rows(lines), sample.options)
        return frames.__iter__, len(frames)
    if layout.arrangement == "blocks":
        return _create_block_source(sample)
    if layout.arrangement == "row-pairs":
        return lambda: iter_row_pair_frames(iter_rows(lines), layout), (sample.row_count + 1) // 2
    return lambda: map(convert_row, iter_rows(lines)), sample.row_count


def _create_block_source(sample: TableSample) -> FrameSource:
    separated_height = sample.find_separated_height()
    if not (height := separated_height or sample.find_block_height()):
        raise InputError(
            f"the frames' length is unknown, or not a multiple of the {sample.width} values in a "
            "line; set the `rig` that recorded them"
        )

    def iter_frames() -> Iterator[Frame]:
        blocks = iter_blocks(iter_rows(sample.lines), height, bool(separated_height))
        return (convert_block(block, height) for block in blocks)

    if not separated_height:
        return iter_frames, -(-sample.row_count // height)
    return iter_frames, sum(1 for _ in iter_blocks(sample.lines, height, is_separated=True))


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    return read_table(partial(iter_lines, path), options)


TABLE_FORMAT = FileFormat((".csv", ".tsv", ".txt"), _read_recording)
