"""What a reader finds in a mesh file, before it is validated."""

from typing import NamedTuple

from eitflow.runtime.arrays import Array, Indices


class MeshFileContents(NamedTuple):
    nodes: Array
    """(node, 2 or 3)"""
    cells: Indices
    """(cell, dimension + 1)"""
    electrodes: list[Indices]
    """For each electrode its facets, (facet, dimension), or its nodes, (node, 1)."""
