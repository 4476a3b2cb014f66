"""The complete electrode model's finite-element matrix, read as a resistor network.

The weak form is  ∫ σ ∇u·∇v + Σₗ (1/z) ∫ₑₗ (u − Uₗ)(v − Vₗ) = Σₗ Iₗ Vₗ.  Its matrix is symmetric
and its rows sum to zero, so the entries off the diagonal, negated, are conductances. The basis
functions φ are piecewise linear, so every integral has a closed form in any dimension d.
"""

import numpy as np

from eitflow.eit.geometry.mesh import ElectrodeMesh, compute_facet_measures
from eitflow.numerics.network import Network
from eitflow.runtime.arrays import Array, Indices

_POINT_ELECTRODE_SIZE = 0.1
"""The side of the facet whose contact resistance a point electrode has."""


def assemble_network(mesh: ElectrodeMesh, contact_impedance: float) -> Network:
    """Build the network of `mesh`, with an element per cell and a terminal per electrode.

    `contact_impedance` is z, in resistance times facet measure.
    """
    cell_edges, cell_conductances = _assemble_cells(mesh)
    contact_edges, contact_conductances = _assemble_contacts(mesh)
    return Network(
        inner_node_count=len(mesh.nodes),
        terminal_count=mesh.electrode_count,
        element_edges=cell_edges,
        element_conductances=cell_conductances,
        fixed_edges=contact_edges.reshape(-1, 2),
        fixed_conductances=contact_conductances.ravel() / contact_impedance,
    )


def assemble_contact_network(mesh: ElectrodeMesh) -> Network:
    """Build the network of `mesh` with variable contact impedances.

    Its elements are the cells, then the electrodes' facets, whose conductivity is 1 / z.
    """
    edges, conductances = zip(_assemble_cells(mesh), _assemble_contacts(mesh), strict=True)
    return Network(
        inner_node_count=len(mesh.nodes),
        terminal_count=mesh.electrode_count,
        element_edges=np.concatenate(edges),
        element_conductances=np.concatenate(conductances),
        fixed_edges=np.empty((0, 2), int),
        fixed_conductances=np.empty(0),
    )


def get_facet_electrodes(mesh: ElectrodeMesh) -> Indices:
    """Return the electrode index of each of the electrodes' concatenated facets."""
    return np.repeat(np.arange(mesh.electrode_count), list(map(len, mesh.electrode_facets)))


def join_element_conductivities(
    mesh: ElectrodeMesh, conductivity: Array, contact_impedances: Array | float
) -> Array:
    """Return the elements of `assemble_contact_network`, (sample, element).

    `conductivity` is (sample, cell), and `contact_impedances` broadcasts to (sample, electrode).
    """
    shape = len(conductivity), mesh.electrode_count
    admittances = np.broadcast_to(1 / np.asarray(contact_impedances, np.float64), shape)
    by_facet = admittances[:, get_facet_electrodes(mesh)]
    return np.hstack([conductivity, by_facet], dtype=np.result_type(conductivity, np.float32))


def _assemble_cells(mesh: ElectrodeMesh) -> tuple[Indices, Array]:
    """Return the edges (cell, edge, 2) and their conductances −∫ ∇φᵢ·∇φⱼ (cell, edge)."""
    gradients = mesh.compute_basis_coefficients()[:, 1:]
    i, j = pairs = _list_vertex_pairs(mesh.dimension + 1)
    conductances = -mesh.volumes[:, None] * (gradients[..., i] * gradients[..., j]).sum(axis=1)
    return mesh.cells[:, pairs.T], conductances


def _assemble_contacts(mesh: ElectrodeMesh) -> tuple[Indices, Array]:
    """Return the electrodes' edges (facet, edge, 2) and their conductances (facet, edge) at z = 1.

    A facet F joins each of its nodes to the terminal by ∫ φᵢ = |F| / d, and each two of its nodes
    by −∫ φᵢ φⱼ = −|F| / (d (d + 1)).
    """
    d, facets = mesh.dimension, np.concatenate(mesh.electrode_facets)
    terminals = len(mesh.nodes) + get_facet_electrodes(mesh)
    measures = compute_facet_measures(mesh.nodes[facets])
    _, j = pairs = _list_vertex_pairs(d + 1)  # vertex d is the terminal
    edges = np.column_stack([facets, terminals])[:, pairs.T]
    conductances = np.outer(measures, np.where(j == d, 1 / d, -1 / (d * (d + 1))))
    is_point = facets[:, 0] == facets[:, 1]
    edges[is_point, :, 1] = terminals[is_point, None]
    conductances[is_point] = _POINT_ELECTRODE_SIZE ** (d - 1) / len(j)
    return edges, conductances


def _list_vertex_pairs(vertex_count: int) -> Indices:
    """Return (2, pair): all i < j below `vertex_count`."""
    return np.array(np.triu_indices(vertex_count, k=1))
