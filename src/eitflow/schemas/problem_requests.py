"""Request schemas for inverse problems other than EIT."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import MAX_MAGNITUDE, RefineOptions, Sampling

MAX_OBSERVATION_VALUES = 2048

_NUMBER_TYPES = (float, int, np.floating, np.integer)
_NUMBER_LIST_SCHEMA = {"type": "array", "items": {"type": "number"}}


def _parse_table(values: Any) -> Array:
    cells = np.array(values, dtype=object)
    if cells.ndim not in (1, 2) or {list, tuple} & set(map(type, cells.flat)):
        raise ValueError("expected a list of numbers, or a list of rows of equal length")
    if cells.size > MAX_OBSERVATION_VALUES:
        raise ValueError(f"{cells.size} values exceed the limit of {MAX_OBSERVATION_VALUES}")
    for flat_index, cell in enumerate(cells.flat):
        is_number = isinstance(cell, _NUMBER_TYPES) and not isinstance(cell, bool)
        if not (is_number and abs(cell) <= MAX_MAGNITUDE):
            index = [int(axis) for axis in np.unravel_index(flat_index, cells.shape)]
            raise ValueError(
                f"value {index} is not a finite number within ±{MAX_MAGNITUDE:g}; "
                "if the model takes a design, omit the rows with missing values"
            )
    return cells.astype(np.float64)


Table = Annotated[
    Array,
    PlainValidator(_parse_table),
    PlainSerializer(lambda table: table),
    WithJsonSchema(
        {"anyOf": [_NUMBER_LIST_SCHEMA, {"type": "array", "items": _NUMBER_LIST_SCHEMA}]}
    ),
]


class ProblemSetup(Sampling):
    """The options of a request other than its observation."""

    design: Table | None = None
    """When or where each row was measured, for a problem with a variable design."""
    noise: float | None = Field(None, gt=0, strict=True)
    """The standard deviation of the measurement noise, for a problem with a design."""
    boundary: Table | None = None
    """For `darcy`, the peak positions of the two boundary conditions."""


class ProblemRequest(ProblemSetup):
    observation: Table
    """The measured values; with a design, one row per design row."""


class ProblemRefineRequest(ProblemRequest, RefineOptions):
    pass
