"""Find a table's time column and its unit, and convert its cells to seconds."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eitflow.io.readers.number_parser import NumberParser, is_missing
from eitflow.io.readers.timestamps import (
    SECONDS_PER_DAY,
    ClockUnwrapper,
    infer_epoch_unit,
    parse_timestamp,
)

_SECONDS_PER_UNIT = {
    name: seconds
    for names, seconds in {
        "d day days": SECONDS_PER_DAY,
        "h hr hrs hour hours std": 3600.0,
        "min mins minute minutes": 60.0,
        "s sec secs sek second seconds": 1.0,
        "ms msec msecs milli millis millisec millisecond milliseconds": 1e-3,
        "us µs μs usec micro micros microsecond microseconds": 1e-6,
        "ns nsec nano nanos nanosecond nanoseconds": 1e-9,
    }.items()
    for name in names.split()
}
_TIME_WORDS = {"time", "timestamp", "datetime", "zeit", "uhrzeit", "temps", "tiempo", "elapsed"}
_SHORT_TIME_WORDS = {"t", "ts", "epoch", "unix", "clock", "uptime"}
_DATE_WORDS = {"date", "datum"}
_QUALIFIERS = {"stamp", "utc", "gmt", "local", "in", "frame", "since", "start", "posix"}
_KNOWN_WORDS = {*_SECONDS_PER_UNIT, *_TIME_WORDS, *_SHORT_TIME_WORDS, *_DATE_WORDS, *_QUALIFIERS}
_SPREADSHEET_EPOCH_SECONDS = -25_569 * SECONDS_PER_DAY  # spreadsheets' day 0, as Unix time


@dataclass(frozen=True)
class TimeColumns:
    """The time in seconds is `origin` + cell × `unit`, if the cell is a number."""

    indices: tuple[int, ...] = ()
    """Two indices if the date and the time of day have separate columns, the date's first."""
    unit: float | None = None
    origin: float = 0.0

    def create_parser(self, numbers: NumberParser) -> Callable[[list[str]], float | None]:
        """Return a function from the cells of consecutive rows to their times."""
        clock = ClockUnwrapper()

        def parse_time(cells: list[str]) -> float | None:
            if is_missing(text := " ".join(cells[index] for index in self.indices)):
                return None
            if ":" in text or (value := numbers.parse_cell(text)) is None:
                period = 3600 if text.count(":") == 1 and "m" not in text.lower() else None
                return clock.unwrap_time(parse_timestamp(text), period or SECONDS_PER_DAY)
            time = self.origin + value * (self.unit or infer_epoch_unit(value))
            return time if abs(time) < 1e12 else None

        return parse_time


def split_words(name: str) -> list[str]:
    """Split a column's `name`, such as `timeMs`, `timems` or `t (ms)`, into lowercase words."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=\bt)(?=[A-Z][a-z])", " ", name[:200]).lower()
    name = re.sub(r"(timestamp|time(?!stamp)|epoch|elapsed)(?=[a-zµμ]{2})", r"\1 ", name)
    return re.findall(r"[^\W\d_]+", name)


def find_named_time_columns(
    names: dict[int, str], rows: list[list[str]], numbers: NumberParser
) -> TimeColumns:
    """Select the time among the columns `names`, by index, which include any row of units."""
    words = {index: split_words(name) for index, name in names.items()}
    ranks = {i: _rank_column(names[i], [row[i] for row in rows], numbers) for i in names}
    dates = [i for i in names if _DATE_WORDS & {*words[i]} and not _TIME_WORDS & {*words[i]}]
    times = sorted((i for i in names if ranks[i] and i not in dates), key=lambda i: -ranks[i])
    if not times:
        return describe_time_columns(dates[:1], rows, numbers)
    is_clock = re.fullmatch(r"\s*\d+:[\d:.,]+[\sa-zA-Z+\d:-]*", rows[0][times[0]][:60])
    indices = [*dates[:1], times[0]] if is_clock else times[:1]
    units = [_SECONDS_PER_UNIT[word] for word in words[times[0]] if word in _SECONDS_PER_UNIT]
    return describe_time_columns(indices, rows, numbers, min(units, default=None))


def describe_time_columns(
    indices: list[int], rows: list[list[str]], numbers: NumberParser, unit: float | None = None
) -> TimeColumns:
    """Put the date before the time of day, and detect a spreadsheet's day numbers."""
    columns = TimeColumns(tuple(sorted(indices, key=lambda index: ":" in rows[0][index])), unit)
    times = np.array([numbers.parse_cell(row[i]) for row in rows for i in indices[:1]], dtype=float)
    # As seconds, these would mean over 1,000 frames per second, about 12 hours into a recording.
    is_in_range = len(times) > 1 and ((times > 35_000) & (times < 60_000)).all()
    if unit is None and is_in_range and 0 < np.median(np.diff(times)) < 1e-3:
        return replace(columns, unit=SECONDS_PER_DAY, origin=_SPREADSHEET_EPOCH_SECONDS)
    return columns


def _rank_column(name: str, cells: list[str], numbers: NumberParser) -> int:
    """Return how likely the column is to be the frames' time: 0 if it is not, and at most 3."""
    words = set(split_words(name))
    is_named_time, is_known = bool(words & _TIME_WORDS), words <= _KNOWN_WORDS
    if not (is_named_time or (is_known and words - _QUALIFIERS - {"d", "h", "min", "std"})):
        return 0
    values = np.array([numbers.parse_cell(cell) for cell in cells], dtype=float)
    if not (values := values[np.isfinite(values)]).size:
        return 1 + is_known + is_named_time if re.search(r"\d[-:/.]\d", "".join(cells)) else 0
    bracketed_words = split_words(" ".join(re.findall(r"[(\[]([^()\[\]]*)", name[:200])))
    if not set(bracketed_words) <= _KNOWN_WORDS:  # an unknown unit, such as ticks
        return 0
    if is_known and is_named_time:
        return 3 if len(values) == 1 or values.max() > values.min() else 1
    # A name such as `T` or `settling time` is the time only if its values increase.
    steps = np.diff(values.clip(-1e30, 1e30))
    is_increasing = (steps > 0).mean() > 0.9 if steps.size else is_known
    return 1 + is_known if is_increasing else 0
