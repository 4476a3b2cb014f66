"""The program as a bundle stores it, in the metadata of the graph that computes its operands."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from eitflow.runtime.validation import StrictModel

PROGRAM_METADATA_KEY = "program"
PARAMETERS, CONSTANTS = "parameters", "constants"
"""The graph's outputs, both flat. `constants` has the matrices that depend on no feature."""

Operation = Literal["constant_linear", "linear", "scale", "shift", "add", "silu"]


class ProgramStep(StrictModel):
    """One operation on a sample. Value 0 is the noise, and step i computes value i + 1."""

    operation: Operation
    inputs: tuple[NonNegativeInt, ...]
    """The indices of the values that it reads: two for "add", and otherwise one."""
    width: PositiveInt
    """The length of its result."""
    offset: NonNegativeInt = 0
    """Where its matrix, (`width`, input width), or its vector starts in the graph's output."""


class SampleProgram(StrictModel):
    """Maps the leading `dimension` columns of the noise to the result of the last step."""

    dimension: PositiveInt
    steps: tuple[ProgramStep, ...]
