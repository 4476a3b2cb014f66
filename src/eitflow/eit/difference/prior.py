"""The Gaussian prior and the noise model of a difference model's measurements."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from eitflow.eit.difference.basis import MeasurementBasis
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Arrays, Indices

REFERENCE_TRANSFER_KEY = "uniform"
"""The key of `MeasurementPrior.reference_transfer` in a bundle's constants."""
_COMPONENT_BAND_COUNT = 12


class NoiseModel(NamedTuple):
    """The measurement errors that are typical of a kind of body and its devices."""

    ignores_factor: bool
    """Whether a factor common to all readings is drift to project out, or part of the image."""
    floor: float
    exponent: float
    """A reading's sd is proportional to (`floor` + |reading| / RMS reading) ** `exponent`."""
    tolerated_level: float
    """The noise level up to which inconsistent readings cause no warning."""
    clips_outliers: bool = False
    """Whether errors are heavy-tailed, so that the linear estimate clips them."""
    is_round_tank: bool = False
    """Whether a reference must fit evenly spaced electrodes on a uniform disk."""
    ignores_channel_gains: bool = False
    """Whether the gain changes of single-ended channels are projected out."""
    tolerated_gain_change: float | None = None
    """Of one channel, if it is below `tolerated_level`."""
    has_sharp_objects: bool = False
    """Whether the prior has sharp objects near the wall, which resemble an electrode's gain."""
    movement_fraction: float = 0.0
    """Of a frame's RMS change: the misfit that sound electrodes cause by moving with the body."""

    def compute_sd(self, readings: Array) -> Array:
        """Return the sd of the error of each of `readings` at noise level 1: (reading,)."""
        rms = np.sqrt(np.mean(readings**2))
        sd: Array = rms * (self.floor + np.abs(readings) / rms) ** self.exponent
        return sd


TANK_NOISE_MODEL = NoiseModel(
    ignores_factor=True,
    floor=0.25,
    exponent=0.5,
    tolerated_level=0.02,
    is_round_tank=True,
    has_sharp_objects=True,
)
BODY_NOISE_MODEL = NoiseModel(ignores_factor=False, floor=0.03, exponent=0.65, tolerated_level=0.05)
"""Contact with skin or a rough wall makes errors more nearly proportional to the readings."""


class ChangePrior(Protocol):
    """A Gaussian prior on some coordinates of a change, and their linear effect on readings."""

    min_rank: ClassVar[int]
    """The number of independent readings below which a rig is refused."""

    @property
    def reference_transfer(self) -> Array:
        """(electrode, electrode): the transfer matrix of a typical reference."""

    @property
    def covariance_root(self) -> Array:
        """(coordinate, whitened coordinate)"""

    @property
    def noise_model(self) -> NoiseModel: ...

    @property
    def cache_key(self) -> Hashable:
        """Equal for priors that give the same fits."""

    def compute_sensitivity(self, rig: Rig) -> Array:
        """Return the Jacobian of `rig`'s readings: (reading, coordinate)."""

    def build_pooling_matrix(self, directions: Array) -> Array:
        """Return the matrix that pools the variance explained along `directions`.

        (direction, whitened coordinate) -> (direction, pool).
        """


@dataclass(frozen=True, eq=False)
class MeasurementPrior:
    """The prior of the change in each coordinate of `basis`, relative to `reference_transfer`."""

    min_rank: ClassVar[int] = 4

    basis: MeasurementBasis
    reference_transfer: Array
    """(electrode, electrode): the transfer matrix of a typical reference."""
    covariance_root: Array
    """(coordinate, whitened coordinate): maps a whitened change to the relative change."""
    components: Array
    """(whitened coordinate, component): the principal axes of the network's input."""
    noise_model: NoiseModel

    @classmethod
    def from_constants(
        cls, constants: Arrays, basis: MeasurementBasis, noise_model: NoiseModel
    ) -> Self:
        """Build the prior from a bundle's `constants`, which were fitted in `basis`."""
        return cls(
            basis=basis,
            reference_transfer=constants[REFERENCE_TRANSFER_KEY],
            covariance_root=constants["colouring"],
            components=constants["components"],
            noise_model=noise_model,
        )

    @property
    def cache_key(self) -> Hashable:
        # One column of the covariance root identifies the electrode permutation.
        return self.covariance_root[:, 0].tobytes(), id(self.components)

    def compute_sensitivity(self, rig: Rig) -> Array:
        """Return the Jacobian of `rig`'s readings by the relative change: (reading, coordinate)."""
        coordinates = self.basis.project_transfer(self.reference_transfer)
        sensitivity: Array = self.basis.compute_sensitivity(rig) * coordinates
        return sensitivity

    def build_pooling_matrix(self, directions: Array) -> Array:
        """Pool by each group of the basis, then by each band of principal components."""
        groups = self.basis.group_coordinates()
        by_group = directions**2 @ (groups / groups.sum(axis=0))
        bands = np.array_split((directions @ self.components) ** 2, _COMPONENT_BAND_COUNT, axis=1)
        band_means = (band.mean(axis=1) for band in bands)
        return np.column_stack([by_group, *band_means]).astype(np.float32)

    def permute_electrodes(self, permutation: Indices) -> Self:
        """Return the prior for a rig whose electrode k is the model's `permutation[k]`.

        The whitened coordinates, and therefore the network's input, are unchanged.
        """
        return replace(
            self,
            reference_transfer=self.reference_transfer[np.ix_(permutation, permutation)],
            covariance_root=self.covariance_root[self.basis.permute_coordinates(permutation)],
        )
