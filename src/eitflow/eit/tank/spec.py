"""The `problem` section of a tank model's recipe. Class and field names are stored."""

from typing import Literal

from pydantic import Field, PositiveInt

from eitflow.eit.difference.devices import Probability
from eitflow.eit.difference.spec import DifferenceSpec
from eitflow.runtime.validation import StrictModel

BACKGROUND_DRIFT_SD = 0.04
"""The prior sd of the change in the background's log conductivity."""


class TankPrior(StrictModel):
    """The probabilities of departures from a planar tank with even electrodes."""

    faint: Probability = 0
    """Of an example whose change is scaled by 0.02 to 1, as for a faint or short object."""
    deep: Probability = 0
    """Of a deep cylinder with small electrodes, whose objects may be shorter than it.

    Above 0, the network is told whether the reference was recognized as such a tank's.
    """
    irregular: Probability = 0
    """Of a tank with narrow or unevenly spaced electrodes."""


class TankSpec(DifferenceSpec):
    kind: Literal["tank"]
    electrodes: int = Field(ge=8, le=32)
    modes: int = Field(128, ge=8, le=512)
    """The number of disk harmonics in an image. The flow's dimension is this or one more."""
    components: PositiveInt = 104
    """The number of principal components of the measured change in the network's input."""
    mesh_refinement: float = Field(1.0, ge=0.5, le=4)
    """The divisor of the training meshes' node spacing."""
    protocols: PositiveInt = 128
    """The number of random training rigs, some with missing electrodes."""
    favoured_rigs: tuple[str, ...] = ()
    """The presets from which half of those rigs are derived."""
    tanks: TankPrior = Field(TankPrior(), repr=False)
    widening: float = Field(1.0, ge=1, le=3)
    """The inflation of the samples about their mean in release 0.2. Calibration overrides it."""

    @property
    def default_inflation(self) -> float:
        return self.widening

    @property
    def electrode_count(self) -> int:
        return self.electrodes
