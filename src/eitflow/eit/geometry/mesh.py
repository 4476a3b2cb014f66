"""Simplex meshes with electrodes on their boundary, and generators for planar bodies."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import Delaunay

from eitflow.eit.geometry.outline import Outline, Points, to_pairs, to_points
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError

BOUNDARY_SPACING = 2 * np.pi / 128
CENTER_SPACING = 0.078
MAX_NODES = 50_000
"""In 3D, the time of a factorization grows with the square of the node count."""

_SHARP_ANGLE = np.radians(25)
"""An outline vertex with a larger exterior angle becomes a mesh node."""


@dataclass(frozen=True, eq=False)
class ElectrodeMesh:
    """A mesh of triangles or tetrahedra. Each electrode is a set of boundary facets."""

    nodes: Array
    """(node, dimension): coordinates."""
    cells: Indices
    """(cell, dimension + 1): node indices."""
    electrode_facets: tuple[Indices, ...]
    """For each electrode, (facet, dimension): node indices.

    A point electrode has one facet, which repeats its node.
    """

    @property
    def dimension(self) -> int:
        return int(self.nodes.shape[1])

    @property
    def electrode_count(self) -> int:
        return len(self.electrode_facets)

    @property
    def centroids(self) -> Array:
        """(cell, dimension)"""
        centroids: Array = self.nodes[self.cells].mean(axis=1)
        return centroids

    @property
    def volumes(self) -> Array:
        """(cell,): the volume of each tetrahedron, or the area of each triangle."""
        return np.abs(compute_signed_volumes(self.nodes[self.cells]))

    @property
    def electrode_centers(self) -> Array:
        """(electrode, dimension)"""
        centers = []
        for facets in self.electrode_facets:
            vertices = self.nodes[facets]
            weights = compute_facet_measures(vertices) + np.finfo(np.float32).tiny
            centers.append(np.average(vertices.mean(axis=1), axis=0, weights=weights))
        return np.array(centers)

    def permute_electrodes(self, permutation: Indices) -> Self:
        """Return the mesh whose electrode k is this one's `permutation[k]`."""
        return replace(self, electrode_facets=tuple(self.electrode_facets[i] for i in permutation))

    def compute_basis_coefficients(self) -> Array:
        """Return c, (cell, dimension + 1, vertex), such that φᵢ(x) = [1, x]·cᵢ in each cell.

        The linear basis function φᵢ is 1 at vertex i and 0 at the others.
        """
        return np.linalg.inv(np.insert(self.nodes[self.cells], 0, 1, axis=2))


def get_bounding_cube(nodes: Array) -> tuple[Array, float]:
    """Return the center of the bounding box of `nodes`, and half of its longest side."""
    low, high = nodes.min(axis=0), nodes.max(axis=0)
    return (low + high) / 2, float((high - low).max() / 2)


def compute_signed_volumes(vertices: Array) -> Array:
    """Return the simplices' oriented volumes: (simplex, dimension + 1, dimension) -> (simplex,)."""
    determinants = np.linalg.det(vertices[:, 1:] - vertices[:, :1])
    volumes: Array = determinants / math.factorial(vertices.shape[-1])
    return volumes


def compute_facet_measures(vertices: Array) -> Array:
    """Return the facets' lengths or areas: (facet, dimension, dimension) -> (facet,)."""
    spans = vertices[:, 1:] - vertices[:, :1]
    measures: Array = np.sqrt(np.linalg.det(spans @ spans.mT)) / math.factorial(spans.shape[1])
    return measures


def build_disk_mesh(
    electrode_count: int = 16, coverage: float = 0.5, refinement: float = 1
) -> ElectrodeMesh:
    """Mesh the unit disk in rings, graded toward the boundary. `refinement` divides the spacing.

    The electrodes cover the fraction `coverage` of the boundary. Electrode l is centered at the
    angle 2πl / `electrode_count`, counterclockwise from the x axis.
    """
    pitch = 2 * np.pi / electrode_count
    spacing = BOUNDARY_SPACING / refinement
    facets_per_electrode, facets_per_gap = (
        max(2, round(fraction * pitch / spacing)) for fraction in (coverage, 1 - coverage)
    )
    half_width = coverage * pitch / 2
    sector = np.concatenate(
        [
            np.linspace(-half_width, half_width, facets_per_electrode, endpoint=False),
            np.linspace(half_width, pitch - half_width, facets_per_gap, endpoint=False),
        ]
    )
    boundary = np.exp(1j * (pitch * np.arange(electrode_count)[:, None] + sector)).ravel()
    rings = _build_rings(spacing, CENTER_SPACING / refinement)
    nodes = to_pairs(np.concatenate([boundary, *rings, [0]]))
    facets = _build_facets(len(sector) * np.arange(electrode_count), facets_per_electrode)
    return ElectrodeMesh(nodes, Delaunay(nodes).simplices, facets)


def build_polygon_mesh(
    outline: Outline, arc_positions: Array, electrode_width: float, refinement: float = 1
) -> ElectrodeMesh:
    """Mesh an `outline` within [−1, 1]², with electrodes centered at `arc_positions`.

    `electrode_width` is in the outline's units, and `refinement` divides the node spacing.
    """
    spacing = BOUNDARY_SPACING * np.sqrt(outline.area / np.pi) / refinement
    boundary, facets = _discretize_boundary(
        outline, arc_positions, electrode_width / outline.length, spacing / outline.length
    )
    # With this margin, no inner node can keep a boundary edge out of the triangulation.
    lattice = _build_lattice(1.5 * spacing)
    inner_nodes = lattice[boundary.compute_signed_distances(lattice) > 0.8 * spacing]
    nodes = to_pairs(np.concatenate([boundary.vertices, inner_nodes]))
    hull = ElectrodeMesh(nodes, Delaunay(nodes).simplices, facets)
    is_interior = boundary.contains(to_points(hull.centroids)) & (hull.volumes > 1e-6 * spacing**2)
    if not np.isclose(hull.volumes[is_interior].sum(), boundary.area, rtol=1e-7):
        raise InputError(
            f"outline has a slit or a spike too narrow to mesh at node spacing {spacing:.2g}; "
            "widen it, or raise mesh_refinement"
        )
    return replace(hull, cells=hull.cells[is_interior])


def _discretize_boundary(
    outline: Outline, arc_positions: Array, width: float, spacing: float
) -> tuple[Outline, tuple[Indices, ...]]:
    """Return the polygon of boundary nodes, and each electrode's facets.

    `width` and `spacing` are fractions of the outline's length.
    """
    order = np.argsort(arc_positions % 1)
    starts = arc_positions[order] % 1 - width / 2
    facets_per_electrode = max(1, round(width / spacing))
    sectors = [
        np.r_[
            np.linspace(start, start + width, facets_per_electrode, endpoint=False),
            np.linspace(start + width, end, int((end - start - width) / spacing) + 1, False),
        ]
        for start, end in zip(starts, [*starts[1:], starts[0] + 1], strict=True)
    ]
    first_nodes = np.cumsum([0, *map(len, sectors[:-1])])[np.argsort(order)]
    node_positions = np.concatenate(sectors)
    exterior_angles = np.abs(np.angle(outline.edges / np.roll(outline.edges, 1)))
    for position in outline.vertex_positions[exterior_angles > _SHARP_ANGLE]:
        node_positions[np.abs((node_positions - position + 0.5) % 1 - 0.5).argmin()] = position
    boundary = Outline(outline.interpolate(node_positions))
    return boundary, _build_facets(first_nodes, facets_per_electrode)


def _build_facets(first_nodes: Indices, facet_count: int) -> tuple[Indices, ...]:
    """Join `facet_count` + 1 consecutively numbered nodes, starting at each of `first_nodes`."""
    chain = np.arange(facet_count)[:, None] + [0, 1]
    return tuple(first_node + chain for first_node in first_nodes)


def _build_lattice(spacing: float) -> Points:
    """Return the vertices of equilateral triangles that cover [−1, 1]²."""
    rows, columns = np.mgrid[: int(2.4 / spacing) + 1, : int(2 / spacing) + 1]
    points: Points = spacing * (columns + rows % 2 / 2 + 0.5j * np.sqrt(3) * rows) - (1 + 1j)
    return points.ravel()


def _build_rings(outer_spacing: float, inner_spacing: float) -> list[Points]:
    """Return rings of nodes for near-equilateral triangles that grow linearly toward the center."""
    growth = inner_spacing / outer_spacing
    ring_count = round(np.log(growth) / (inner_spacing - outer_spacing) / (np.sqrt(3) / 2))
    spacings = np.geomspace(outer_spacing, inner_spacing, ring_count + 1)[1:-1]
    radii = (inner_spacing - spacings) / (inner_spacing - outer_spacing)
    node_counts = np.rint(2 * np.pi * radii / spacings)
    return [
        radius * np.exp(2j * np.pi * (np.arange(node_count) + (ring + 1) % 2 / 2) / node_count)
        for ring, (radius, node_count) in enumerate(zip(radii, node_counts, strict=True))
    ]
