"""Solvers from cell conductivities to the electrodes' transfer matrix."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from eitflow.eit.forward.assembly import (
    assemble_contact_network,
    assemble_network,
    join_element_conductivities,
)
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.numerics.network import SOLVE_CHUNK_SIZE, CholeskySolver, NetworkSolver
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks

DEFAULT_CONTACT_IMPEDANCE = 0.01
MAX_BATCHED_NODES = {2: 10_000, 3: 3_500}
"""By dimension. Fill-in makes the plan and the workspace of a larger mesh too large."""

_MIN_CHUNK_SIZE = 16


class ForwardSolver(Protocol):
    """Solves the complete electrode model on one mesh."""

    @property
    def mesh(self) -> ElectrodeMesh: ...

    def compute_transfer_matrices(self, conductivity: Array) -> Array:
        """Compute R such that electrode currents I give electrode potentials U = R I.

        `conductivity` (sample, cell) -> (sample, electrode, electrode). R is symmetric and its rows
        sum to zero. The readings of any rig are linear in R.
        """


class BatchedSolver(NetworkSolver):
    """A `ForwardSolver` that solves many samples at once, by vectorized Kron reduction."""

    def __init__(
        self, mesh: ElectrodeMesh, contact_impedance: float = DEFAULT_CONTACT_IMPEDANCE
    ) -> None:
        super().__init__(assemble_network(mesh, contact_impedance))
        self.mesh = mesh


class ContactSolver:
    """A `ForwardSolver` whose samples may each have their own contact impedances."""

    def __init__(
        self,
        mesh: ElectrodeMesh,
        contact_impedance: Array | float,
        solver_class: type[NetworkSolver | CholeskySolver],
    ) -> None:
        self.mesh = mesh
        self.network_solver = solver_class(assemble_contact_network(mesh))
        self._contact_impedance = contact_impedance

    def compute_transfer_matrices(
        self, conductivity: Array, contact_impedances: Array | None = None
    ) -> Array:
        """Solve for `conductivity`, (sample, cell), which should be of the order of 1.

        `contact_impedances`, (electrode,) or (sample, electrode), replaces the solver's own.
        """
        contacts = self._contact_impedance if contact_impedances is None else contact_impedances
        elements = join_element_conductivities(self.mesh, conductivity, contacts)
        return self.network_solver.compute_transfer_matrices(elements)


def create_solver(
    mesh: ElectrodeMesh,
    contact_impedance: Array | float = DEFAULT_CONTACT_IMPEDANCE,
    sample_count: float = np.inf,
) -> ContactSolver:
    """Create the faster solver for `mesh` and for `sample_count` samples in all.

    That is the batched solver, in single precision, for many samples on a small mesh. Otherwise it
    is the sparse Cholesky solver, in double precision. `contact_impedance` may be (electrode,).
    """
    is_batched = (
        sample_count > SOLVE_CHUNK_SIZE and len(mesh.nodes) <= MAX_BATCHED_NODES[mesh.dimension]
    )
    return ContactSolver(mesh, contact_impedance, NetworkSolver if is_batched else CholeskySolver)


def map_solves(solve: Callable[[Array], Array], samples: Array) -> Array:
    """Apply `solve` to chunks of the rows of `samples` on all cores; concatenate the results."""
    # Two halves give a step of the MCMC chains two cores.
    chunk_size = int(np.clip(-(-len(samples) // 2), _MIN_CHUNK_SIZE, SOLVE_CHUNK_SIZE))
    return map_in_chunks(solve, samples, chunk_size)


def compute_uniform_transfer(solver: ForwardSolver) -> Array:
    """Compute the (electrode, electrode) transfer matrix of `solver` at conductivity 1."""
    transfer: Array = solver.compute_transfer_matrices(np.ones((1, len(solver.mesh.cells))))[0]
    return transfer
