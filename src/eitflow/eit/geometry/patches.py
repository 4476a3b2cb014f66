"""Selects the boundary facets of an existing mesh that a recipe's electrodes cover."""

import numpy as np

from eitflow.eit.geometry.electrodes import validate_boundary_distances
from eitflow.eit.geometry.facets import CellFacets
from eitflow.eit.geometry.mesh import get_bounding_cube
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.runtime.arrays import Array, Indices, Mask

_HORIZONTAL_NORMAL_Z = 0.9
"""Above this z component of its normal, a surface is a top or a bottom."""


def select_electrode_patches(nodes: Array, facets: CellFacets, spec: GeometrySpec) -> list[Indices]:
    """Return the facets of the electrode at each of `spec.positions`, (facet, dimension).

    Those are the facets whose centroid the electrode covers. If it covers none, or has no
    `electrode_width`, the electrode is a point at the nearest node.
    """
    assert spec.positions is not None
    boundary, positions = facets.boundary, np.array(spec.positions)
    vertices = nodes[boundary]
    normals = _compute_normals(vertices, nodes[facets.opposite_nodes[facets.is_boundary]])
    centers, nearest_facets = _project_onto_facets(positions, vertices)
    _, radius = get_bounding_cube(nodes)
    validate_boundary_distances(np.linalg.norm(centers - positions, axis=1) / radius, radius)
    width = spec.electrode_width or 0
    size, centroids = (width, spec.electrode_height or width), vertices.mean(axis=1)
    patches = []
    for center, facet in zip(centers, nearest_facets, strict=True):
        is_facing = normals @ normals[facet] > 0.1
        is_covered = is_facing & _is_in_rectangle(centroids - center, normals[facet], size)
        node = boundary[facet, np.linalg.norm(vertices[facet] - center, axis=1).argmin()]
        patches.append(
            boundary[is_covered] if is_covered.any() else np.full((1, len(center)), node)
        )
    return patches


def _compute_normals(vertices: Array, inner_points: Array) -> Array:
    """Return the outward unit normal of each facet, (facet, dimension)."""
    normals = np.linalg.svd(vertices[:, 1:] - vertices[:, :1])[2][:, -1]
    outward: Array = normals * np.sign(np.vecdot(normals, vertices[:, 0] - inner_points))[:, None]
    return outward


def _project_onto_facets(points: Array, vertices: Array) -> tuple[Array, Indices]:
    """Return a boundary point near each of `points`, and the index of its facet."""
    inverse_spans = np.linalg.pinv(vertices[:, 1:] - vertices[:, :1])
    projections, indices = np.empty_like(points), np.empty(len(points), int)
    for index, point in enumerate(points):
        weights = np.einsum("fa,fav->fv", point - vertices[:, 0], inverse_spans)
        weights = np.column_stack([1 - weights.sum(axis=1), weights]).clip(0)
        candidates = np.einsum("fv,fva->fa", weights / weights.sum(axis=1)[:, None], vertices)
        indices[index] = np.linalg.norm(candidates - point, axis=1).argmin()
        projections[index] = candidates[indices[index]]
    return projections, indices


def _is_in_rectangle(offsets: Array, normal: Array, size: tuple[float, float]) -> Mask:
    """Test `offsets`, (point, dimension), against a width and a height in the tangent plane."""
    if len(normal) == 2:
        return np.asarray(np.linalg.norm(offsets, axis=1) < size[0] / 2)
    upward = [0, 1, 0] if abs(normal[2]) > _HORIZONTAL_NORMAL_Z else [0, 0, 1]
    sideways = np.cross(upward, normal)
    sideways /= np.linalg.norm(sideways)
    distances = np.abs(offsets @ np.array([sideways, np.cross(normal, sideways), normal]).T)
    return np.asarray((2 * distances < [*size, max(size)]).all(axis=1))
