"""Separate a table's data lines from its titles, headers, comments, notes and summaries."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from eitflow.io.readers.file_format import ReadOptions
from eitflow.io.readers.tables.columns import detect_columns, is_index_sequence
from eitflow.io.readers.tables.delimited import COMMENT_PREFIX, DelimitedFile
from eitflow.io.readers.tables.labels import is_error_marker, is_failed_reading, is_summary_label
from eitflow.io.readers.text import NumberedLine
from eitflow.runtime.errors import InputError

_NUMBER_START = re.compile(r"\s*[-+]?\.?\d")
_NUMBER_STARTS = frozenset("0123456789-")
BATCH_CELL_COUNT = 4096
MAX_BATCH_LINES = 128


class DataLines:
    """The data lines of `file`, with the columns inferred from its first lines.

    A line of a failed measurement is data, so that the frames after it keep their indices.
    """

    def __init__(self, file: DelimitedFile, options: ReadOptions) -> None:
        self.file = file
        sample = [
            (number, cells)
            for number, line in file.first_lines
            if not COMMENT_PREFIX.match(line) and self._has_readings(cells := file.split_line(line))
        ]
        if not sample:
            number, line = file.first_lines[-1] if file.first_lines else (1, "")
            last_cell = "".join(file.split_line(line)[-1:])[:32]
            raise InputError(
                f"the file contains no table of numbers: line {number} has {last_cell!r}"
            )
        width_counts = Counter(len(cells) for _, cells in sample)
        self.width = width = max(width_counts, key=lambda width: width * width_counts[width])
        self._first_number = next(n for n, cells in sample if width / 2 < len(cells) < 2 * width)
        preamble = self._find_preamble()
        self._skipped_lines = set(preamble)  # concatenated files repeat them
        self.names = self._parse_header(preamble)
        rows = _drop_labeled_rows([cells for _, cells in sample if len(cells) == width])
        self.columns = detect_columns(self.names, rows, file.number_parser, options)
        if not self.columns.readings:
            raise InputError("no column of the table contains readings")
        starts_with_number = all(_NUMBER_START.match(row[0]) for row in rows)
        self._has_numeric_key = starts_with_number and 0 not in self.columns.readings

    def __iter__(self) -> Iterator[NumberedLine]:
        return chain.from_iterable(self.iter_batches())

    def iter_batches(self) -> Iterator[list[NumberedLine]]:
        """Yield the data lines in non-empty batches of about BATCH_CELL_COUNT cells."""
        lines = dropwhile(lambda line: line[0] < self._first_number, self.file.iter_lines())
        delimiter, count = self.file.delimiter or "\0", (self.width - 1) * bool(self.file.delimiter)
        skipped_prefixes = tuple(line[:80] for line in self._skipped_lines if line[0].isdigit())
        while batch := list(
            islice(lines, min(MAX_BATCH_LINES, BATCH_CELL_COUNT // self.width + 1))
        ):
            data_lines = [
                (number, line)
                for number, line in batch
                # The usual line is recognized without splitting it.
                if (
                    line[0] in _NUMBER_STARTS
                    and line[-1].isdigit()
                    and line.count(delimiter) == count
                    and not line.startswith(skipped_prefixes)
                )
                or self._is_data_line(line)
            ]
            if data_lines:
                yield data_lines

    def has_expected_width(self, line: str) -> bool:
        delimiter = self.file.delimiter
        return (line.count(delimiter) + 1 if delimiter else len(line.split())) == self.width

    def _find_preamble(self) -> list[str]:
        """Return the lines before the data, which may start with failed measurements."""
        preamble = [line for line in self.file.first_lines if line[0] < self._first_number]
        while preamble and self._is_failed_row(self.file.split_line(preamble[-1][1])):
            # Below a header, dashes may underline it or say that the readings have no unit.
            if len(preamble) > 1 and re.match(r"[,;\t]-[,;\t]|.*---", preamble[-1][1]):
                break
            self._first_number = preamble.pop()[0]
        return [line for _, line in preamble]

    def _parse_header(self, preamble: list[str]) -> list[str]:
        """Return each column's name, followed by its unit if a row of units follows the names."""
        lines = [line for line in preamble if not COMMENT_PREFIX.match(line)]
        comments = [
            COMMENT_PREFIX.sub("", line, count=1) for line in preamble if COMMENT_PREFIX.match(line)
        ]
        for candidates in (lines, comments[-2:]):
            # In `time (ms)`, the space is no delimiter.
            lines_with_units = (re.sub(r"(?<=\w) (?=[(\[])", "", line) for line in candidates)
            rows = list(map(self.file.split_line, lines_with_units))
            rows = [row for row in rows if abs(len(row) - self.width) <= 1]
            # A title would fill only the first few cells.
            while rows and not 2 * sum(map(bool, rows[0])) >= self.width > 1:
                rows.pop(0)
            if rows:
                names, *units = ([*row, ""][: self.width] for row in rows[:2])
                units_row = [f" ({u})" if u.strip(" -") else "" for row in units for u in row]
                return list(map(str.__add__, names, units_row)) if units else names
        return []

    def _is_data_line(self, line: str) -> bool:
        if line in self._skipped_lines:
            return False
        is_padded = line.endswith(3 * (self.file.delimiter or " "))
        if not is_padded and _NUMBER_START.match(line) and self._has_numeric_end(line):
            return True
        if COMMENT_PREFIX.match(line):
            return False
        cells = self.file.split_line(line)
        if self._has_readings(cells):
            return not (self._has_numeric_key and _is_label(cells[0]))
        filled = [cell for cell in cells if cell.strip()]
        is_wide = len(filled) >= max(4, self.width / 2) and abs(len(cells) - self.width) <= 2
        is_timestamp_only = len(filled) == 1 and bool(re.fullmatch(r"[-\d:./, TZ+]+", filled[0]))
        is_failed = self._is_failed_row(cells) or is_wide or (is_timestamp_only and is_padded)
        return is_failed and not _is_summary(cells) and not _is_index_header(cells)

    def _has_numeric_end(self, line: str) -> bool:
        is_full = not self.file.delimiter or self.has_expected_width(line)
        return is_full and line.rstrip(",;|\t ")[-1].isdigit()

    def _has_readings(self, cells: list[str]) -> bool:
        is_excluded = _is_summary(cells) or _is_index_header(cells)
        return not is_excluded and self.file.is_numeric_row(cells)

    def _is_failed_row(self, cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell.strip()]
        if len(filled) <= 3 and any(map(is_error_marker, filled)):
            return True
        return 2 * sum(map(is_failed_reading, filled)) > self.width


def _is_label(cell: str) -> bool:
    return cell.strip()[:1].isalpha() and not is_failed_reading(cell) and cell.lower() != "nan"


def _drop_labeled_rows(rows: list[list[str]]) -> list[list[str]]:
    """Drop the last rows if they have a label in the first column, where all others have none."""
    unlabeled = [row for row in rows if not _is_label(row[0])]
    return unlabeled if unlabeled and unlabeled == rows[: len(unlabeled)] else rows


def _is_summary(cells: list[str]) -> bool:
    labels = cells[:1] if "".join(cells[:1]).strip() else [*cells[1:3], *cells[-1:]]
    return any(map(is_summary_label, labels))


def _is_index_header(cells: list[str]) -> bool:
    """Return whether `cells` are column numbers (..., 205, 206, 207), as pandas writes them."""
    if cells[:2] == ["", "0"] and cells[1:] == list(map(str, range(len(cells) - 1))):
        return True
    names = cells[3:-1]
    if len(names) < 5 or not all(re.fullmatch(r"\s*\d{1,5}\s*", name) for name in names):
        return False
    return int(names[0]) <= 4 and is_index_sequence([int(name) - int(names[0]) for name in names])
