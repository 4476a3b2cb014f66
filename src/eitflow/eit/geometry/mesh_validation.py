"""Checks of a user's mesh. Messages give locations in the mesh's own coordinates."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from eitflow.eit.geometry.facets import CellFacets, encode_facets
from eitflow.eit.geometry.mesh import MAX_NODES, ElectrodeMesh, compute_signed_volumes
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError

_MIN_RELATIVE_VOLUME = 1e-10
"""Relative to a cube whose side is the cell's extent."""
_MAX_INVERTED_FRACTION = 0.1
"""If more cells than this have the rarer orientation, the file has no convention for it."""


def validate_nodes(nodes: Array) -> None:
    """Raise InputError unless `nodes`, (node, dimension), are finite and at most MAX_NODES."""
    if len(nodes) > MAX_NODES:
        raise InputError(f"the mesh has {len(nodes):,} nodes (maximum {MAX_NODES:,}); coarsen it")
    if not np.isfinite(nodes).all():
        raise InputError("the mesh has a node whose coordinates are not finite")


def validate_node_indices(indices: Indices, node_count: int, subject: str) -> None:
    """Raise InputError, naming `subject`, unless all `indices` are below `node_count`."""
    if indices.size and not 0 <= indices.min() <= indices.max() < node_count:
        raise InputError(f"{subject} refers to a node that is not among the mesh's {node_count:,}")


def validate_cells(nodes: Array, cells: Indices) -> CellFacets:
    """Return the facets of `cells`. Raise InputError unless the cells form one sound body."""
    vertices = nodes[cells]
    volumes, extents = compute_signed_volumes(vertices), np.ptp(vertices, axis=1).max(axis=1)
    is_flat = np.abs(volumes) <= _MIN_RELATIVE_VOLUME * extents ** nodes.shape[1]
    _refuse_cells(vertices[is_flat], "degenerate", "with zero volume")
    facets = CellFacets.from_cells(cells)
    _refuse_cells(vertices[_find_folded_cells(nodes, facets)], "inverted", "overlapping a neighbor")
    is_rare = (volumes > 0) == (np.mean(volumes > 0) < 0.5)
    if is_rare.mean() <= _MAX_INVERTED_FRACTION:
        _refuse_cells(vertices[is_rare], "inverted", "oriented against the others")
    labels = _label_components(facets, len(cells))
    is_detached = labels != np.bincount(labels).argmax()
    _refuse_cells(vertices[is_detached], "disconnected", "sharing no facet with the main part")
    return facets


def validate_electrodes(mesh: ElectrodeMesh, boundary: Indices) -> None:
    """Raise InputError unless the electrodes of `mesh` are distinct parts of `boundary`."""
    owners = dict.fromkeys(encode_facets(boundary).tolist(), 0)
    point_facets = np.unique(boundary)[:, None].repeat(mesh.dimension, axis=1)
    owners |= dict.fromkeys(encode_facets(point_facets).tolist(), 0)
    for number, facets in enumerate(mesh.electrode_facets, start=1):
        keys = encode_facets(facets).tolist()
        if not keys or not all(key in owners for key in keys):
            raise InputError(f"electrode {number} is off the boundary of the mesh")
        if other_number := max(owners[key] for key in keys):
            raise InputError(
                f"electrodes {other_number} and {number} overlap on the mesh; correct their "
                "positions or sizes, or refine the mesh"
            )
        owners |= dict.fromkeys(keys, number)


def _find_folded_cells(nodes: Array, facets: CellFacets) -> Indices:
    """Return the cells that lie on the same side of a facet as a neighbor that shares it."""
    simplices = np.column_stack([facets.nodes, facets.opposite_nodes])
    sides = compute_signed_volumes(nodes[simplices]) > 0
    has_three_cells = facets.equals_next & np.roll(facets.equals_next, -1)
    is_folded = facets.equals_next & (sides == np.roll(sides, -1)) | has_three_cells
    return np.unique(facets.cells[is_folded])


def _label_components(facets: CellFacets, cell_count: int) -> Indices:
    shared = np.flatnonzero(facets.equals_next)
    neighbors = facets.cells[shared], facets.cells[shared + 1]
    graph = sparse.coo_array((np.ones(len(shared)), neighbors), shape=(cell_count, cell_count))
    labels: Indices = connected_components(graph, directed=False)[1]
    return labels


def _refuse_cells(vertices: Array, fault: str, explanation: str) -> None:
    """Raise InputError if `vertices`, (cell, vertex, dimension), holds any cell."""
    if len(vertices):
        location = ", ".join(f"{coordinate:.4g}" for coordinate in vertices[0].mean(axis=0))
        raise InputError(
            f"the mesh has {fault} cells ({len(vertices):,}, {explanation}), "
            f"the first near ({location}); repair or regenerate it"
        )
