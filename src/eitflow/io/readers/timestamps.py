"""Parse textual timestamps."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from dateutil import parser

from eitflow.runtime.errors import InputError

SECONDS_PER_DAY = 86_400.0
_TIME_OF_DAY = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):(\d\d(?:\.\d*)?)")
_DATE_AND_TIME = re.compile(r"([\d./-]{6,11})[ T]+(\d\d?:\d\d:\d\d(?:\.\d*)?)")
_NAMED_OFFSET = re.compile(r"\(?(?:GMT|UTC) ?([-+−])(\d\d?)(?::?(\d\d))?(?!\d).*", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1)
_ZONE_HOURS = {
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "KST": 9,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}


class ClockUnwrapper:
    """Keeps the consecutive times of a clock increasing when it wraps around, as at midnight."""

    def __init__(self) -> None:
        self._previous_time = 0.0

    def unwrap_time(self, time: float, period: float = SECONDS_PER_DAY) -> float:
        """Add whole periods to a `time` within `period` that is over half of one too early."""
        if 0 <= time < period:
            time += period * max(0, round((self._previous_time - time) / period))
        self._previous_time = time
        return time


def infer_epoch_unit(time: float) -> float:
    """Return the seconds per unit of `time`: 1, unless it is a Unix time in ms, µs or ns."""
    return 1.0 if time < 1e11 else 1e-3 if time < 1e14 else 1e-6 if time < 1e17 else 1e-9


def parse_timestamp(text: str) -> float:
    """Convert `text` to seconds: since 00:00 for `[h:]mm:ss`, or Unix time if it has a date.

    A date without a time zone is interpreted as UTC.
    """
    text = text.strip()[:100]
    if "," in text:
        text = re.sub(r"(:\d\d),(\d)", r"\1.\2", text)
    if match := _TIME_OF_DAY.fullmatch(text):
        return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3])
    if match := _DATE_AND_TIME.fullmatch(text):
        return _parse_unix_time(match[1]) + parse_timestamp(match[2])
    # dateutil reads GMT+1 in POSIX's sense, as an hour behind UTC.
    return _parse_unix_time(_NAMED_OFFSET.sub(_format_offset, text))


def _format_offset(match: re.Match[str]) -> str:
    return f"{'+' if match[1] == '+' else '-'}{int(match[2]):02}:{match[3] or '00'}"


@lru_cache(maxsize=16)  # consecutive rows repeat a date
def _parse_unix_time(text: str) -> float:
    try:
        candidates = _parse_datetimes(text)
        times = {time.replace(tzinfo=time.tzinfo or UTC).timestamp() for time in candidates}
    except (ValueError, ArithmeticError):
        raise InputError(
            f"{text[:40]!r} is not a timestamp; write it as 2025-02-12 13:19:58.7"
        ) from None
    if len(times) > 1:
        raise InputError(
            f"{text[:40]!r} may have the day or the month first; write dates as 2025-02-12"
        )
    return times.pop()


def _get_zone_offset(name: str | None, offset: int | None) -> int:
    """Return the seconds ahead of UTC. An unknown zone counts as UTC, which keeps intervals."""
    return 3600 * _ZONE_HOURS.get(name or "", 0) if offset is None else offset


def _parse_datetimes(text: str) -> list[datetime]:
    """Return each interpretation of `text`."""
    with suppress(ValueError):
        iso_text = re.sub(r"^(\d{4})[./](\d\d)[./](\d\d)\.?", r"\1-\2-\3", text)
        return [datetime.fromisoformat(iso_text)]
    # The day precedes the month in dates like 14.02.2025, and never in dates with a leading year.
    day_first_options = [True] if re.match(r"\d\d?\.", text) else [False]
    if re.match(r"\d\d?[/-]", text):
        day_first_options.append(True)
    return [
        parser.parse(text, default=_EPOCH, dayfirst=option, tzinfos=_get_zone_offset)
        for option in day_first_options
    ]
