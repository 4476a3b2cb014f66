"""Parse numbers in the notations that devices, spreadsheets and locales use."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError

DECIMAL_COMMA = re.compile(r"[-+−]?(\d{1,3}(\.\d{3})+|\d*),\d+([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+−\d,]*\.\d+")
_GROUPED_BY_COMMAS = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED_BY_POINTS = re.compile(r"[-+−]?[1-9]\d{0,2}(\.\d{3})+")
_THREE_DIGITS = re.compile(r"[-+−]?\d{3}")
_MISSING_VALUES = {"", "na", "n/a", "#n/a", "null", "none"}
_TO_PYTHON_SYNTAX = str.maketrans({"−": "-", "i": "j"} | dict.fromkeys(" \u00a0\u202f'’"))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING_VALUES


class NumberParser:
    """Parses a file's numbers, with the decimal separator inferred from `sample_cells`."""

    def __init__(self, sample_cells: Sequence[str] = ()) -> None:
        cells = [cell.strip()[:64] for cell in sample_cells]
        comma_cells = list(filter(DECIMAL_COMMA.fullmatch, cells))
        point_cells = list(filter(_DECIMAL_POINT.fullmatch, cells))
        self.has_decimal_comma = not all(map(_GROUPED_BY_COMMAS.fullmatch, comma_cells))
        if comma_cells and not point_cells and not self.has_decimal_comma:
            raise _build_ambiguity_error(comma_cells[0])
        # Among many cells such as 950, the point in 9.503 may be a thousands separator.
        may_be_grouped = point_cells and all(map(_GROUPED_BY_POINTS.fullmatch, point_cells))
        if may_be_grouped and len(list(filter(_THREE_DIGITS.fullmatch, cells))) > 0.02 * len(cells):
            raise _build_ambiguity_error(point_cells[0])

    def parse_cell(self, cell: str) -> float | None:
        """Return the real part of `cell`, NaN if it marks a missing value, or None for text."""
        try:
            return float(cell)
        except ValueError:
            return np.nan if is_missing(cell) else self._parse_localized(cell.strip())

    def parse_cells(self, cells: list[str]) -> Array:
        """Parse `cells` into a float64 vector. Raise InputError if one is not a number."""
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)
        values = [self.parse_cell(cell) for cell in cells]
        if None in values:
            raise InputError(f"{cells[values.index(None)].strip()[:32]!r} is not a number")
        return np.array(values, dtype=np.float64)

    def _parse_localized(self, cell: str) -> float | None:
        if self.has_decimal_comma and "," in cell:
            cell = cell.replace(".", "").replace(",", ".")
        elif _GROUPED_BY_COMMAS.fullmatch(cell):
            cell = cell.replace(",", "")
        literal = cell.translate(_TO_PYTHON_SYNTAX)
        with suppress(ValueError):
            return complex(literal).real if re.search(r"\dj", literal) else float(literal)
        return None


def _build_ambiguity_error(cell: str) -> InputError:
    return InputError(
        f"'{cell}' may contain a decimal or a thousands separator; "
        "save the numbers with a decimal point and no thousands separator"
    )
