"""The `problem` sections of recipes whose `network.kind` is `gaussian`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from eitflow.eit.body.spec import BodySpec
from eitflow.eit.difference.spec import DifferenceSpec
from eitflow.rigs import Rig
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup


class DiskSpec(DifferenceSpec):
    """A round tank of radius 1. The rig gives the count and the orientation of its electrodes."""

    kind: Literal["disk"]
    coverage: float = Field(0.5, ge=0.05, le=0.9)
    """The fraction of the boundary that the electrodes cover."""

    @property
    def electrode_count(self) -> None:
        return None

    @property
    def has_likelihood(self) -> bool:
        return True


class GaussianBodySpec(BodySpec):
    """A body of any shape. The keys that only a flow's training uses are ignored."""

    @property
    def needs_reference(self) -> bool:
        """False if the body's size is known, which absolute conductivity needs."""
        may_be_solid = self.box or self.height or self.mesh
        return not (self.unit and (self.depth or may_be_solid))

    @property
    def has_likelihood(self) -> bool:
        return True

    def select_rig(self, model_name: str, setup: Setup, reference_pending: bool) -> Rig:
        if setup.reference is None and not reference_pending and self.needs_reference:
            raise InputError(
                f"model '{model_name}' images the change from a reference; give `reference`, or "
                "for absolute conductivity set problem.unit and, in 2D, problem.depth"
            )
        return super().select_rig(model_name, setup, reference_pending=True)

    @model_validator(mode="after")
    def _refuse_breath_analysis(self) -> Self:
        if self.breathes:
            raise ValueError("breath analysis needs a trained flow; remove breathes, or train one")
        return self
