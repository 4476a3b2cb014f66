"""Solves a resistor network by sparse Cholesky (LDLᵀ) factorization, in double precision."""

from collections.abc import Iterator

import numpy as np
import qdldl
from scipy import sparse

from eitflow.numerics.network.topology import Network
from eitflow.runtime.arrays import Array


class CholeskySolver:
    """Solves one sample at a time, with the last terminal grounded. It is thread-safe."""

    def __init__(self, network: Network) -> None:
        self._terminal_count = network.terminal_count
        self._size = size = network.inner_node_count + network.terminal_count - 1
        element_count, edge_count = network.element_conductances.shape
        # The fixed edges form one more element, whose conductivity is 1.
        fixed_elements = np.full(len(network.fixed_edges), element_count)
        elements = np.r_[np.repeat(np.arange(element_count), edge_count), fixed_elements]
        conductances = np.r_[network.element_conductances.ravel(), network.fixed_conductances]
        edges = np.concatenate([network.element_edges.reshape(-1, 2), network.fixed_edges])
        low, high = np.sort(edges.astype(np.int64)).T
        rows, columns = np.r_[low, high, low], np.r_[low, high, high]
        values, is_free = np.r_[conductances, conductances, -conductances], columns < size
        keys, slots = np.unique((columns * size + rows)[is_free], return_inverse=True)
        self._pattern = keys % size, np.searchsorted(keys // size, np.arange(size + 1))
        self._assembly = sparse.csr_array(
            (values[is_free], (slots, np.tile(elements, 3)[is_free])),
            shape=(len(keys), element_count + 1),
        )

    def compute_transfer_matrices(self, conductivity: Array) -> Array:
        """Compute R such that terminal currents I give terminal potentials U = R I.

        `conductivity` (sample, element) -> (sample, terminal, terminal). R is symmetric and its
        rows sum to zero.
        """
        count = self._terminal_count
        transfers = np.empty((len(conductivity), count, count))
        for sample, potentials in enumerate(self.iter_potentials(conductivity)):
            transfers[sample] = potentials[-count:]
        return transfers

    def iter_potentials(self, conductivity: Array) -> Iterator[Array]:
        """Yield P, (node, terminal), for each row of `conductivity`, (sample, element).

        Terminal currents I give the potentials P I, whose mean over the terminals is zero.
        """
        count, factors = self._terminal_count, None
        currents = np.eye(count - 1, self._size, self._size - count + 1)
        for row in conductivity:
            upper_triangle = self._assembly @ np.append(row, 1.0), *self._pattern
            matrix = sparse.csc_matrix(upper_triangle, shape=(self._size, self._size))
            if factors is None:
                factors = qdldl.Solver(matrix, upper=True)
            else:
                factors.update(matrix, upper=True)  # reuses the ordering and the elimination tree
            potentials = np.pad([factors.solve(current) for current in currents], (0, 1)).T
            potentials -= potentials.mean(axis=1, keepdims=True)
            yield potentials - potentials[-count:].mean(axis=0)
