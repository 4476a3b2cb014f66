"""The `[problem]` section of an absolute model's recipe."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from eitflow.eit.spec import EitSpec
from eitflow.rigs import PRESETS, Rig, resolve_rig
from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup

PriorName = Literal["star", "lognormal", "levelset"]

_RIG = PRESETS["benchmark"]


class AbsoluteSpec(EitSpec):
    """Absolute conductivity on the benchmark rig."""

    kind: Literal["absolute"]
    prior: PriorName
    components: int = Field(80, ge=1, le=104)
    """The number of principal components of the readings among the network's features."""
    symmetries: bool = False
    """For `star`: whether to canonicalize rotations, reflections and the inclusions' order."""
    gradients: bool = Field(False, repr=False)
    """For `lognormal`: whether examples include the gradient of their log posterior density."""

    @property
    def electrode_count(self) -> int:
        return _RIG.electrode_count

    @property
    def has_likelihood(self) -> bool:
        return True

    @property
    def has_gradients(self) -> bool:
        return self.gradients

    @property
    def supported_options(self) -> tuple[str, ...]:
        return ("threshold",) if self.prior == "lognormal" else ()

    @property
    def swap(self) -> Indices | None:
        """The exchange of the two inclusions, whose 38 latents are interleaved."""
        return np.arange(38) ^ 1 if self.symmetries else None

    def select_rig(self, model_name: str, setup: Setup, reference_pending: bool) -> Rig:
        if setup.reference is not None or reference_pending:
            raise InputError(
                f"model '{model_name}' is absolute and takes no `reference`; "
                "omit it, or choose a tank model"
            )
        if setup.rig is not None and not _is_equivalent_rig(rig := resolve_rig(setup.rig), _RIG):
            raise InputError(
                f"model '{model_name}' images only its own rig ({_RIG}), not this one ({rig}); "
                "for another rig, choose a tank model or 'disk', and give a `reference`"
            )
        return _RIG

    @model_validator(mode="after")
    def _validate_prior_options(self) -> Self:
        if self.symmetries and self.prior != "star":
            raise ValueError(f"symmetries are known only for the star prior, not for {self.prior}")
        if self.gradients and self.prior != "lognormal":
            raise ValueError(f"gradients are known only for the lognormal prior, not {self.prior}")
        return self


def _is_equivalent_rig(a: Rig, b: Rig) -> bool:
    return (
        (a.drive.shape, a.first_electrode_deg % 360, a.clockwise, a.magnitudes)
        == (b.drive.shape, b.first_electrode_deg % 360, b.clockwise, b.magnitudes)
        and np.allclose(a.drive, b.drive)
        and np.allclose(a.measure, b.measure)
    )
