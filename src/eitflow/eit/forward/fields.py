"""The potentials of one solve, and the Jacobians that follow from them by the adjoint method.

A reading is mᵀ R d, for a drive pattern d and a measure pattern m. With the potentials u and w that
d and m drive, its derivative by the log conductivity of an element is −Σ g Δu Δw, summed over the
element's edges of conductance g. For a cell that sum is σ ∫ ∇u·∇w.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eitflow.eit.forward.assembly import (
    assemble_contact_network,
    get_facet_electrodes,
    join_element_conductivities,
)
from eitflow.eit.forward.solver import DEFAULT_CONTACT_IMPEDANCE
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.numerics.network import CholeskySolver
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

_CHUNK_SIZE = 2**19
"""The number of Jacobian entries that are computed at a time."""


class FieldSolver:
    """Assembles `mesh` once, for repeated solves such as those of Gauss–Newton iteration."""

    def __init__(self, mesh: ElectrodeMesh) -> None:
        self.mesh = mesh
        self.network = assemble_contact_network(mesh)
        self._solver = CholeskySolver(self.network)

    def solve_fields(
        self,
        conductivity: Array | float = 1.0,
        contact_impedances: Array | float = DEFAULT_CONTACT_IMPEDANCE,
    ) -> "Fields":
        """Solve for `conductivity`, (cell,), and `contact_impedances`, (electrode,), or scalars."""
        by_cell = np.broadcast_to(np.asarray(conductivity, np.float64), (1, len(self.mesh.cells)))
        elements = join_element_conductivities(self.mesh, by_cell, contact_impedances)
        return Fields(self, elements[0], next(self._solver.iter_potentials(elements)))

    @cached_property
    def weighted_gradients(self) -> Array:
        """(cell, dimension, vertex): √volume ∇φ."""
        gradients = self.mesh.compute_basis_coefficients()[:, 1:]
        weighted: Array = np.sqrt(self.mesh.volumes)[:, None, None] * gradients
        return weighted


@dataclass(frozen=True, eq=False)
class Fields:
    solver: FieldSolver
    element_conductivities: Array
    """(element,): the cells' conductivities, then 1 / z for each facet of an electrode."""
    potentials: Array
    """(node + electrode, electrode): electrode currents I give the potentials `potentials` @ I."""

    @property
    def transfer(self) -> Array:
        """(electrode, electrode)"""
        return self.potentials[len(self.solver.mesh.nodes) :]

    def compute_jacobian(self, rig: Rig, modes: Array | None = None) -> Array:
        """Return the derivatives of the readings of `rig` by log conductivity, (reading, cell).

        With `modes`, (cell, mode), return their product with it, (reading, mode), in the precision
        of `modes`. The full Jacobian is then never stored.
        """
        cell_count, step = len(self.solver.mesh.cells), _CHUNK_SIZE // rig.reading_count
        chunks = [slice(start, start + step) for start in range(0, cell_count, step)]
        if modes is None:
            jacobian = np.empty((cell_count, rig.reading_count))
            for cells in chunks:
                jacobian[cells] = self._compute_cell_derivatives(rig, cells, jacobian.dtype)
            return jacobian.T
        projected = np.zeros((rig.reading_count, modes.shape[1]), modes.dtype)
        for cells in chunks:
            projected += self._compute_cell_derivatives(rig, cells, modes.dtype).T @ modes[cells]
        return projected

    def compute_contact_jacobian(self, rig: Rig) -> Array:
        """Return the readings' derivatives by log contact impedance: (reading, electrode)."""
        mesh, network = self.solver.mesh, self.solver.network
        facet_elements = len(mesh.cells) + np.arange(sum(map(len, mesh.electrode_facets)))
        facet_electrodes = get_facet_electrodes(mesh)
        jacobian = np.empty((rig.reading_count, mesh.electrode_count))
        for electrode in range(mesh.electrode_count):
            elements = facet_elements[facet_electrodes == electrode]
            starts, ends = network.element_edges[elements].reshape(-1, 2).T
            drops = self.potentials[starts] - self.potentials[ends]
            admittance = self.element_conductivities[elements[0]]
            conductances = admittance * network.element_conductances[elements].ravel()
            jacobian[:, electrode] = rig.compute_readings(drops.T * conductances @ drops)
        return jacobian

    def _compute_cell_derivatives(self, rig: Rig, cells: slice, dtype: np.dtype) -> Array:
        """Return the transposed Jacobian of `cells`, (cell, reading)."""
        vertices = self.solver.mesh.cells[cells]
        conductivity = self.element_conductivities[: len(self.solver.mesh.cells)][cells]
        gradients = self.solver.weighted_gradients[cells] @ self.potentials[vertices]
        gradients *= np.sqrt(conductivity)[:, None, None]
        rows = gradients.reshape(-1, rig.electrode_count).astype(dtype)
        products = rows @ rig.drive.T.astype(dtype)
        products *= rows @ -rig.measure.T.astype(dtype)
        derivatives: Array = products.reshape(*gradients.shape[:2], -1).sum(axis=1)
        return derivatives


def solve_fields(
    mesh: ElectrodeMesh,
    conductivity: Array | float = 1.0,
    contact_impedances: Array | float = DEFAULT_CONTACT_IMPEDANCE,
) -> Fields:
    """Solve `mesh` once. See `FieldSolver.solve_fields`."""
    return FieldSolver(mesh).solve_fields(conductivity, contact_impedances)
