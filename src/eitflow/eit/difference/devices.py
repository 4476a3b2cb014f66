"""The `[problem.devices]` section of a difference model's recipe. Field names are stored."""

from typing import Annotated

from pydantic import Field

from eitflow.runtime.validation import StrictModel

Probability = Annotated[float, Field(ge=0, le=1)]


class DevicePrior(StrictModel):
    """The probabilities of device errors and protocols in training, besides the usual ones."""

    gain_drift: Probability = 0
    """Of an example in which every channel's gain has drifted since the reference."""
    gain_fault: Probability = 0
    """Of an example in which one channel's gain, or two neighbors', changed up to 2.2-fold."""
    outliers: Probability = 0
    """Of heavy-tailed errors. Above 0, the linear estimate clips outliers, also when serving."""
    symmetric_protocols: Probability = 0
    """Of a random protocol that senses with its drive's step, which is opposite half the time."""
    distributed_protocols: Probability = 0
    """Of a random protocol that drives all electrodes at once, with trigonometric patterns."""
