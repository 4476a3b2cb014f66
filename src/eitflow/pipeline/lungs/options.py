"""The options of a lung analysis, besides those of imaging."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt

from eitflow.runtime.validation import StrictModel


def _to_list(values: Any) -> Any:
    return np.atleast_1d(values).tolist()


Peep = Annotated[float, Field(ge=0, le=100)]
DrivingPressure = Annotated[float, Field(gt=0, le=100)]


class TrialOptions(StrictModel):
    """What the user knows of the steps. Pressures are in cmH2O."""

    peep: Annotated[list[Peep], Field(min_length=1), BeforeValidator(_to_list)] | None = None
    """One for each step."""
    driving_pressure: Annotated[list[DrivingPressure], BeforeValidator(_to_list)] | None = None
    """One for each step, or one for all."""
    steps: Annotated[list[NonNegativeInt], BeforeValidator(_to_list)] | None = None
    """The frames at which steps start, besides each recording's first."""
