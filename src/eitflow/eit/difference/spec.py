"""What the `[problem]` sections of all difference models share."""

import numpy as np
from pydantic import Field

from eitflow.eit.difference.devices import DevicePrior
from eitflow.eit.difference.prior import NoiseModel
from eitflow.eit.spec import EitSpec, validate_reading_count
from eitflow.rigs import PRESETS, Rig, describe_matching_presets, resolve_rig
from eitflow.rigs.presets import orient_for_thorax
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup

_THORAX_MOVEMENT_FRACTION = 1.2
# No other common protocol has the reading count of one of these presets.
_PRESETS_BY_READING_COUNT = {
    PRESETS[name].reading_count: PRESETS[name] for name in ("benchmark", "kit4", "ktc2023")
}


class DifferenceSpec(EitSpec):
    """A model that images the change from a reference frame, on any protocol."""

    devices: DevicePrior = Field(DevicePrior(), repr=False)

    def adapt_noise_model(self, noise_model: NoiseModel) -> NoiseModel:
        """Return `noise_model` with the network's outlier clipping, and a chest's movement."""
        return noise_model._replace(
            clips_outliers=self.devices.outliers > 0,
            movement_fraction=_THORAX_MOVEMENT_FRACTION * self.is_thorax,
        )

    @property
    def needs_reference(self) -> bool:
        return True

    @property
    def allows_missing_readings(self) -> bool:
        return True

    @property
    def supported_options(self) -> tuple[str, ...]:
        return "noise", "calibration"

    def select_rig(self, model_name: str, setup: Setup, reference_pending: bool) -> Rig:
        if setup.reference is None and not reference_pending:
            example = "at end-expiration" if self.is_thorax else "of the empty tank"
            raise InputError(
                f"model '{model_name}' images the change from a reference; "
                f"give `reference`, such as a frame {example}"
            )
        rig = _infer_rig(model_name, setup) if setup.rig is None else resolve_rig(setup.rig)
        if self.electrode_count not in (None, rig.electrode_count):
            raise InputError(
                f"rig '{rig.name}' has {rig.electrode_count} electrodes, but model '{model_name}' "
                f"is for {self.electrode_count}; choose a model for {rig.electrode_count}, or "
                "model 'disk' for a round tank with any electrode count"
            )
        if setup.reference is not None:
            validate_reading_count(rig, setup.reference, "the reference")
            if not (np.abs(setup.reference) > 0).any():
                raise InputError(
                    "every reading of the reference is zero or missing; give a measured frame"
                )
        return orient_for_thorax(rig) if self.is_thorax else rig


def _infer_rig(model_name: str, setup: Setup) -> Rig:
    if setup.reference is None:
        raise InputError(f"model '{model_name}' needs a `rig`: a preset's name or a rig object")
    if (reading_count := len(setup.reference)) not in _PRESETS_BY_READING_COUNT:
        raise InputError(
            f"model '{model_name}' needs a `rig`, as {reading_count} readings do not identify the "
            f"protocol; {describe_matching_presets(reading_count)}"
        )
    return _PRESETS_BY_READING_COUNT[reading_count]
