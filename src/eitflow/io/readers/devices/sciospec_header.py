"""The header of a Sciospec `.eit` file, in versions 1 and 2."""

import re
from dataclasses import dataclass
from typing import Self

from eitflow.io.readers.timestamps import parse_timestamp
from eitflow.runtime.errors import InputError

SINGLE_ENDED, DIFFERENTIAL = 1, 2
_VERSION_1_LINE_COUNT = 9
_TIME_INDEX, _FREQUENCY_COUNT_INDEX, _RATE_INDEX, _MODE_INDEX = 3, 7, 9, 13  # in version 2


@dataclass(frozen=True)
class SciospecHeader:
    line_count: int
    time: float
    frequency_count: int
    frame_rate: float | None
    measure_mode: int
    connected_channels: list[int]
    """Empty if the header does not list them."""
    data_channels: list[int]
    """The channels in each data line, connected or not; empty if the header does not list them."""

    @classmethod
    def from_lines(cls, lines: dict[int, str]) -> Self:
        """Parse the file's non-blank `lines`, by their index from the first."""
        try:
            line_count = int(lines[0])
            if not _VERSION_1_LINE_COUNT <= line_count <= max(lines):
                raise ValueError
            fields = [lines.get(index, "").strip() for index in range(min(line_count, 100))]
            if line_count == _VERSION_1_LINE_COUNT:
                fields.insert(1, "1")  # version 1 has no version line
            frequency_count = int(fields[_FREQUENCY_COUNT_INDEX])
            if frequency_count < 1:
                raise ValueError
            rate = float(fields[_RATE_INDEX].replace(",", "."))
            mode = "".join(fields[_MODE_INDEX : _MODE_INDEX + 1])
            return cls(
                line_count,
                parse_timestamp(fields[_TIME_INDEX]),
                frequency_count,
                rate if 0 < rate < float("inf") else None,
                int(mode) if mode.isdecimal() else SINGLE_ENDED,
                _find_channels(fields, "MeasurementChannels:"),
                _find_channels(fields, "MeasurementChannelsIndependentFromInjectionPattern:"),
            )
        except (KeyError, ValueError):
            raise InputError("the header is truncated, or is not a Sciospec header") from None


def _find_channels(fields: list[str], prefix: str) -> list[int]:
    listed = next((field for field in fields if field.startswith(prefix)), "")
    return list(map(int, re.findall(r"\d+", listed[:2000])))
