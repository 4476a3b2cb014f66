"""The facets of a simplex mesh: the edges of triangles, or the triangles of tetrahedra."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from eitflow.runtime.arrays import Indices, Mask


@dataclass(frozen=True, eq=False)
class CellFacets:
    """Every facet of every cell. A facet between two cells appears twice, consecutively."""

    nodes: Indices
    """(facet, dimension), ascending in each row."""
    opposite_nodes: Indices
    """(facet,): the remaining node of the facet's cell."""
    cells: Indices
    """(facet,)"""
    equals_next: Mask
    """(facet,)"""

    @classmethod
    def from_cells(cls, cells: Indices) -> Self:
        """List the facets of `cells`, (cell, dimension + 1)."""
        cells, count = np.sort(cells), cells.shape[1]
        nodes = cells[:, list(combinations(range(count), count - 1))].reshape(-1, count - 1)
        keys = encode_facets(nodes)
        order = keys.argsort()
        equals_next = np.diff(keys[order], append=-1) == 0
        return cls(nodes[order], cells[:, ::-1].ravel()[order], order // count, equals_next)

    @property
    def is_boundary(self) -> Mask:
        """(facet,)"""
        return ~(self.equals_next | np.roll(self.equals_next, 1))

    @property
    def boundary(self) -> Indices:
        """(facet, dimension): the facets that belong to one cell."""
        return self.nodes[self.is_boundary]


def encode_facets(facets: Indices) -> Indices:
    """Return an integer that identifies each of `facets`, (facet, dimension), in any node order."""
    keys: Indices = np.sort(facets).astype(np.int64) @ (1 << 21 * np.arange(facets.shape[1]))
    return keys
