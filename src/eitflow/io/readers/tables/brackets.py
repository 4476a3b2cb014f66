"""Turn printed lists, such as those of Python, NumPy and MATLAB, into delimited rows."""

import re
from collections.abc import Iterator

from eitflow.io.readers.text import MAX_LINE_LENGTH, NumberedLine
from eitflow.runtime.errors import InputError

LIST_START = re.compile(r"[\[{] {0,20}(np\.float\d\d\(|[-+]?\.?\d)|^\([^(),]*,[^()]*\),?$|\d -> ")
_LABEL_AFTER_TIME = re.compile(r"(?<=\d) [A-Za-z_]{1,30} ?[:=] ?$")
_CONSTRUCTORS = ("np.float64(", "np.float32(", "array(")


def remove_brackets(lines: Iterator[NumberedLine], delimiter: str) -> Iterator[NumberedLine]:
    """Yield `lines` with `delimiter` in place of brackets, joining a list that is wrapped."""
    for number, line in _join_wrapped_lists(lines):
        if (
            text := _convert_list_to_row(line, delimiter)
            if LIST_START.search(line)
            else line.strip("[]{} ")
        ):
            yield number, text


def _convert_list_to_row(line: str, delimiter: str) -> str:
    for text in (*_CONSTRUCTORS, "(", ")"):
        line = line.replace(text, "")
    for text in ("]", "{", "}", " -> "):
        line = line.replace(text, "[")
    prefix, *rest = line.split("[")
    prefix = _LABEL_AFTER_TIME.sub("", prefix) if rest else prefix
    parts = (part.strip(" ,;:=\t") for part in (prefix, *rest))
    return delimiter.join(filter(None, parts))


def _join_wrapped_lists(lines: Iterator[NumberedLine]) -> Iterator[NumberedLine]:
    """Join each line that opens a list with the indented lines up to the one that closes it."""
    parts: list[str] = []
    first_number = length = 0
    for number, line in lines:
        if parts and ("[" in line or not line[0].isspace()):
            yield first_number, " ".join(parts)
            parts = []
        if not parts:
            first_number, length = number, 0
        parts.append(line)
        if (length := length + len(line)) > MAX_LINE_LENGTH:
            raise InputError(f"the list that starts on line {first_number} is never closed")
        if "]" in line or not ("[" in parts[0] and LIST_START.search(parts[0])):
            yield first_number, " ".join(parts)
            parts = []
    if parts:
        yield first_number, " ".join(parts)
