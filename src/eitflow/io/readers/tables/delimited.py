"""Split lines of text into cells, with the delimiter detected from the first lines."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np

from eitflow.io.readers.number_parser import DECIMAL_COMMA, NumberParser
from eitflow.io.readers.tables.brackets import LIST_START, remove_brackets
from eitflow.io.readers.text import SAMPLE_LINE_COUNT, NumberedLine, NumberedRow
from eitflow.runtime.errors import InputError

SAMPLE_CELL_COUNT = 8192
MAX_SAMPLE_LENGTH = 2_000_000  # characters
# Spreadsheets' error values, such as #N/A and #DIV/0!, are not comments.
COMMENT_PREFIX = re.compile(r"\s*(#(?!N/A|[A-Z/0]{3,6}[!?]|#{2,}[,;\t])#*|%|//) *")
_HEXADECIMAL_BYTES = re.compile(r"(?:\b(?:0x)?[0-9a-f]{2}\b[ ,]{1,2}){32}", re.IGNORECASE)


class DelimitedFile:
    """The lines that `open_lines` yields, as numbered rows of cells."""

    def __init__(self, open_lines: Callable[[], Iterator[NumberedLine]]) -> None:
        self._open_lines = open_lines
        lines = [line for _, line in _read_sample(open_lines()) if not COMMENT_PREFIX.match(line)]
        data_line = _find_data_line(lines)
        if (match := _HEXADECIMAL_BYTES.search(data_line)) and re.search("[a-fA-F]", match[0]):
            raise InputError(
                "the file is a dump of hexadecimal bytes, and no table of numbers; "
                "decode it, and save the readings as decimal numbers"
            )
        self._has_brackets = any(LIST_START.search(line) for line in (data_line, *lines[:1]))
        self.delimiter = _detect_delimiter(data_line.rpartition("]")[0] or data_line, lines[-3:])
        self.first_lines = _read_sample(self.iter_lines())
        decimal_lines = (line for _, line in self.first_lines if re.search(r"\d[.,]\d", line))
        rows = (self.split_line(line) for line in decimal_lines if not COMMENT_PREFIX.match(line))
        self.number_parser = NumberParser(
            list(islice(chain.from_iterable(rows), SAMPLE_CELL_COUNT))
        )

    def __iter__(self) -> Iterator[NumberedRow]:
        return ((number, self.split_line(line)) for number, line in self.iter_lines())

    def iter_lines(self) -> Iterator[NumberedLine]:
        lines = self._open_lines()
        return remove_brackets(lines, self.delimiter or " ") if self._has_brackets else lines

    def is_numeric_row(self, cells: list[str]) -> bool:
        """Return whether `cells` are data, not a title, header or note, by testing up to 16."""
        nonempty = list(filter(str.strip, cells))
        tested = nonempty[:: -(len(nonempty) // 16 + 1)]
        numeric_count = sum(self.number_parser.parse_cell(cell) is not None for cell in tested)
        # A label with one number is data in a narrow table, but a note in a wide one.
        return 2 * numeric_count > len(tested) or (numeric_count > 0 and len(cells) <= 3)

    def split_line(self, line: str, max_splits: int = -1) -> list[str]:
        """Return the cells of `line`; those after the first `max_splits` may stay joined."""
        if '"' not in line:
            return line.split(self.delimiter, max_splits)
        try:
            return next(csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True))
        except csv.Error:
            return [line]


def _read_sample(lines: Iterable[NumberedLine]) -> list[NumberedLine]:
    """Return the first lines; comments do not count towards SAMPLE_LINE_COUNT."""
    sample, length, row_count = [], 0, 0
    for number, line in islice(lines, 100 * SAMPLE_LINE_COUNT):
        sample.append((number, line))
        length += len(line)
        row_count += not COMMENT_PREFIX.match(line)
        if length > MAX_SAMPLE_LENGTH or row_count == SAMPLE_LINE_COUNT:
            break
    return sample


def _detect_delimiter(data_line: str, last_lines: list[str]) -> str | None:
    """Return the delimiter of `data_line`, or None for whitespace or a single column."""
    data_line = re.sub(r'"[^"]*"', "0", data_line)
    if delimiter := next((symbol for symbol in "\t;|" if symbol in data_line.strip()), None):
        return delimiter
    cells = data_line.split()
    if 2 * sum(bool(DECIMAL_COMMA.fullmatch(cell)) for cell in cells) <= len(cells):
        return "," if "," in data_line else None
    # Lines such as 0,25 are one column with decimal commas, unless they start with a row number.
    prefixes = [line.partition(",")[0][:18] for line in last_lines]
    is_indexed = all(map(str.isdecimal, prefixes)) and set(np.diff(list(map(int, prefixes)))) == {1}
    return "," if is_indexed and len(cells) == 1 else None


def _find_data_line(lines: list[str]) -> str:
    """Return the line that contains the middle digit of `lines`, which is never a title."""
    digit_counts = np.cumsum([sum(map(line.count, "0123456789")) for line in lines])
    return lines[int(np.searchsorted(digit_counts, digit_counts[-1] / 2))] if lines else ""
