"""The interface to a coordinate system for measurements that is independent of the protocol."""

from typing import Protocol

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices


class MeasurementBasis(Protocol):
    """Linear functionals of the transfer matrix, for one arrangement of electrodes.

    Together with the contact impedances, these coordinates determine every reading of every rig.
    """

    def project_transfer(self, transfer: Array) -> Array:
        """Return the coordinates: (..., electrode, electrode) -> (..., coordinate)."""

    def compute_sensitivity(self, rig: Rig) -> Array:
        """Return the Jacobian of `rig`'s readings: (reading, coordinate)."""

    def group_coordinates(self) -> Array:
        """Return the 0/1 membership matrix of the groups that are pooled: (coordinate, group)."""

    def permute_coordinates(self, electrode_permutation: Indices) -> Indices:
        """Return the coordinate permutation that a symmetry of the electrodes induces."""
