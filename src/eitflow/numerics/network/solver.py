"""Solves a resistor network for batches of element conductivities, in single precision."""

from copy import copy
from typing import Self

import numpy as np

from eitflow.numerics.network.elimination import plan_elimination
from eitflow.numerics.network.kernel import (
    compute_potentials,
    compute_transfer_matrices,
    compute_transfer_on_thread,
    count_workspace_rows,
)
from eitflow.numerics.network.topology import Network
from eitflow.numerics.simd import allocate_vectors
from eitflow.runtime.arrays import Array

SOLVE_CHUNK_SIZE = 64
"""The number of samples that callers solve in one thread's task."""


class NetworkSolver:
    """Plans the elimination of `network` once, and reuses the plan for every sample."""

    def __init__(self, network: Network) -> None:
        self.plan = plan_elimination(network)

    def with_element_conductances(self, conductances: Array) -> Self:
        """Return a solver for the same edges with other `conductances`, (element, edge)."""
        solver = copy(self)
        values = np.broadcast_to(conductances, self.plan.element_slots.shape).astype(
            np.float32, "C"
        )
        solver.plan = self.plan._replace(element_conductances=values)
        return solver

    def compute_transfer_matrices(self, conductivity: Array) -> Array:
        """Compute R such that terminal currents I give terminal potentials U = R I.

        `conductivity` (sample, element) -> (sample, terminal, terminal). R is symmetric and its
        rows sum to zero.
        """
        conductivity, terminal_count = self._validate(conductivity), self.plan.terminal_count
        out = np.empty((len(conductivity), terminal_count, terminal_count), np.float32)
        if len(conductivity) == 1:
            buffer = np.empty((1, count_workspace_rows(self.plan), 1), np.float32)
            compute_transfer_on_thread(0, 0, 1, self.plan, conductivity, buffer, out)
        else:
            flat_out = out.reshape(len(out), terminal_count**2)
            compute_transfer_matrices(self.plan, conductivity, *self._allocate_buffers(), flat_out)
        return out

    def compute_potentials(self, conductivity: Array, terminal_potentials: Array) -> Array:
        """Solve the Dirichlet problem with `terminal_potentials` (sample, terminal).

        `conductivity` (sample, element) -> potentials (sample, node).
        """
        conductivity = self._validate(conductivity)
        terminal_potentials = np.ascontiguousarray(terminal_potentials, np.float32)
        out = np.empty((len(conductivity), len(self.plan.node_ranks)), np.float32)
        buffers = self._allocate_buffers()
        compute_potentials(self.plan, conductivity, terminal_potentials, *buffers, out)
        return out.take(self.plan.node_ranks, axis=1)

    def _allocate_buffers(self) -> tuple[Array, Array]:
        element_count, row_count = len(self.plan.element_slots), count_workspace_rows(self.plan)
        return allocate_vectors(element_count), allocate_vectors(row_count)

    def _validate(self, conductivity: Array) -> Array:
        """Return `conductivity` in the layout of the kernels, which check no bounds."""
        element_count = len(self.plan.element_slots)
        if conductivity.shape[1:] != (element_count,):
            raise ValueError(
                f"expected conductivities of shape (sample, {element_count}), "
                f"got {conductivity.shape}"
            )
        return np.ascontiguousarray(conductivity, np.float32)
