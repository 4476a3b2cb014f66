"""Read text files as numbered lines."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from eitflow.runtime.errors import InputError

MAX_LINE_LENGTH = 1_000_000
SAMPLE_LINE_COUNT = 100  # the lines from which a file's format and layout are inferred
_BATCH_LENGTH = 2**15

NumberedLine = tuple[int, str]
NumberedRow = tuple[int, list[str]]


def iter_lines(path: Path) -> Iterator[NumberedLine]:
    """Yield the line number (from 1) and the text of each line of `path` that is not blank."""
    return chain.from_iterable(_iter_line_batches(path))


def _iter_line_batches(path: Path) -> Iterator[list[NumberedLine]]:
    first_number = 1
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while text := file.read(_BATCH_LENGTH) + file.readline(MAX_LINE_LENGTH):
            valid_text, null, _ = text.partition("\0")
            *lines, last_line = (valid_text if null else text.removesuffix("\n")).split("\n")
            is_too_long = len(last_line) >= MAX_LINE_LENGTH
            if not (null or is_too_long):
                lines.append(last_line)
            yield [pair for pair in enumerate(lines, first_number) if pair[1].strip()]
            first_number += len(lines)
            if null:
                raise InputError(f"line {first_number} is not UTF-8 text; save the file as UTF-8")
            if is_too_long:
                raise InputError(
                    f"line {first_number} exceeds the limit of {MAX_LINE_LENGTH} characters"
                )
