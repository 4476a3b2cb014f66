"""Validation of EIT requests from a manifest alone, so that a gateway needs no model."""

from abc import abstractmethod

import numpy as np

from eitflow.bundles import Manifest
from eitflow.rigs import Rig, describe_matching_presets
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import ProblemSpec
from eitflow.schemas.requests import Setup

_KIND_SPECIFIC_OPTIONS = ("noise", "calibration", "threshold")


class EitSpec(ProblemSpec):
    """Base class of the `[problem]` sections of EIT models."""

    @property
    @abstractmethod
    def electrode_count(self) -> int | None:
        """None if the model takes the count from the rig."""

    @property
    @abstractmethod
    def supported_options(self) -> tuple[str, ...]:
        """Which of the kind-specific fields of `Setup` the model uses."""

    @property
    def default_inflation(self) -> float:
        """The inflation of the samples of a bundle that was never calibrated."""
        return 1.0

    @property
    def allows_missing_readings(self) -> bool:
        return False

    @abstractmethod
    def select_rig(self, model_name: str, setup: Setup, reference_pending: bool) -> Rig:
        """Return the rig of `setup`. Raise InputError if it or the reference does not fit."""


def get_eit_spec(manifest: Manifest) -> EitSpec:
    """Return the problem section of `manifest`. Raise InputError unless it is an EIT model's."""
    if not isinstance(spec := manifest.recipe.problem, EitSpec):
        raise InputError(
            f"model '{manifest.name}' is not for EIT frames; "
            "it solves an inverse problem from an observation"
        )
    return spec


def validate_setup(manifest: Manifest, setup: Setup, *, reference_pending: bool = False) -> Rig:
    """Return the rig that `setup` selects. Raise InputError if the model cannot use `setup`.

    `reference_pending` is for a stream that will average its reference from its own frames.
    """
    spec = get_eit_spec(manifest)
    for option in _KIND_SPECIFIC_OPTIONS:
        is_set = getattr(setup, option) != Setup.model_fields[option].default
        if is_set and option not in spec.supported_options:
            raise InputError(f"model '{manifest.name}' does not use `{option}`; omit it")
    return spec.select_rig(manifest.name, setup, reference_pending)


def validate_frame(manifest: Manifest, rig: Rig, voltages: Array) -> None:
    """Raise InputError if the model cannot image `voltages`, (reading,), measured on `rig`."""
    validate_reading_count(rig, voltages, "the frame")
    is_missing = np.isnan(voltages)
    if not is_missing.any():
        return
    if not get_eit_spec(manifest).allows_missing_readings:
        raise InputError(
            f"reading {is_missing.argmax()} is missing ({is_missing.sum()} in all), but model "
            f"'{manifest.name}' needs every reading; a tank model accepts missing readings"
        )
    if is_missing.all():
        raise InputError("every reading of the frame is missing; send the measured values")


def validate_reading_count(rig: Rig, readings: Array, subject: str) -> None:
    """Raise InputError, naming `subject`, unless `readings` has the length that `rig` gives."""
    if len(readings) != rig.reading_count:
        raise InputError(
            f"{subject} has {len(readings)} readings, but rig '{rig.name}' expects "
            f"{rig.reading_count}; {describe_matching_presets(len(readings))}"
        )
