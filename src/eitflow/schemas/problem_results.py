"""Result schemas for inverse problems other than EIT."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, PlainSerializer, PlainValidator, WithJsonSchema

from eitflow.runtime.arrays import Array
from eitflow.schemas.result_base import ResultBase
from eitflow.schemas.results import FrameWarning, Matrix, ModelId, Radius, Refinement

QUANTILE_LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)

Values = Annotated[
    Array,
    PlainValidator(lambda values: np.asarray(values, np.float32, order="C")),
    PlainSerializer(lambda array: array),
    WithJsonSchema({"type": "array", "items": {}}),
]


class Band(BaseModel):
    """An elementwise median with its central 90% interval."""

    median: Values
    low: Values
    high: Values


class Solution(BaseModel):
    """The full solution that was partly observed, such as the course of an epidemic."""

    axes: dict[str, Values]
    quantities: dict[str, Band]
    """Each band has one dimension per entry of `axes`."""


class ProblemResult(ResultBase):
    """The posterior of an inverse problem's parameters, in their natural units."""

    parameters: list[str]
    samples: Matrix
    """(sample, parameter)"""
    mean: Values
    std: Values
    quantiles: dict[str, Values]
    """By level, such as "0.05": a value for each parameter."""
    observation: Values
    design: Values | None = None
    predictive: Band | None = None
    """The posterior predictive distribution of the observation, including noise."""
    solution: Solution | None = None
    radius: Radius
    warnings: list[FrameWarning]
    model: ModelId
    timing_ms: dict[str, float]
    refinement: Refinement | None = None

    def __repr__(self) -> str:
        leading = zip(self.parameters[:3], self.mean, self.std, strict=False)
        parts = [f"{name} {mean:.4g} ± {std:.2g}" for name, mean, std in leading]
        parts += ["…"] * (len(self.parameters) > len(parts))
        parts += [warning.code for warning in self.warnings] or ["no warnings"]
        return f"<ProblemResult of {self.model.name}: {', '.join(parts)}>"

    __str__ = __repr__
