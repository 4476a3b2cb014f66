"""Closed polygons in the plane. A point is a complex number, x + iy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from eitflow.runtime.arrays import Array, Mask

Points = NDArray[np.complex128]
CoordinatePairs = tuple[tuple[float, float], ...]

UNIT_CIRCLE: Points = np.exp(2j * np.pi * np.arange(128) / 128)

_CONTACT_TOLERANCE = 1e-9
"""The distance within which a vertex touches an edge, relative to the edge's length."""


def to_points(pairs: ArrayLike) -> Points:
    """Convert (x, y) `pairs` to complex points: (..., 2) -> (...)."""
    points: Points = np.asarray(pairs, np.float64) @ np.array([1, 1j])
    return points


def to_pairs(points: Points) -> Array:
    """Convert complex `points` to (x, y) pairs: (...) -> (..., 2)."""
    return np.stack([points.real, points.imag], axis=-1)


@dataclass(frozen=True, eq=False)
class Outline:
    """A polygon with counterclockwise vertices.

    An arc position is the distance along the outline from its first vertex, divided by its length.
    """

    vertices: Points

    @classmethod
    def from_points(cls, points: Points) -> Self:
        """Build an outline from `points` in either direction, dropping consecutive duplicates."""
        outline = cls(points[points != np.roll(points, 1)])
        return outline if outline.area >= 0 else cls(outline.vertices[::-1])

    @cached_property
    def edges(self) -> Points:
        """The vector from each vertex to the next."""
        return np.roll(self.vertices, -1) - self.vertices

    @property
    def area(self) -> float:
        """The signed area, which is negative if the vertices run clockwise."""
        return float(_compute_cross(self.vertices - self.vertices[:1], self.edges).sum() / 2)

    @property
    def length(self) -> float:
        return float(np.abs(self.edges).sum())

    @cached_property
    def vertex_positions(self) -> Array:
        """The arc position of each vertex."""
        positions: Array = (np.cumsum(np.abs(self.edges)) - np.abs(self.edges)) / self.length
        return positions

    @property
    def top_position(self) -> float:
        """The arc position of the highest intersection with the y axis."""
        x = self.vertices.real
        crosses = (x > 0) != (np.roll(x, -1) > 0)
        edges = self.edges[crosses]
        intersections = self.vertices[crosses] - x[crosses] * edges / edges.real
        _, positions = self.project(intersections[[intersections.imag.argmax()]])
        return float(positions[0])

    def interpolate(self, arc_positions: Array) -> Points:
        """Return the points at `arc_positions`, which are taken modulo 1."""
        points: Points = np.interp(arc_positions, self.vertex_positions, self.vertices, period=1)
        return points

    def simplify(self, tolerance: float) -> Self:
        """Return the outline without the vertices that move it by less than `tolerance`."""
        return self.from_points(to_points(self._ring.simplify(tolerance).coords))

    def contains(self, points: Points) -> Mask:
        """Test which `points` lie inside, by the even-odd rule.

        Edges are half-open, so pixel centers on the boundary do not bias the area. Shapely would
        include either all of them or none.
        """
        inside = np.zeros(points.shape, bool)
        for start, end in zip(self.vertices, np.roll(self.vertices, -1), strict=True):
            spans_row = (start.imag > points.imag) != (end.imag > points.imag)
            is_left = _compute_cross(end - start, points - start) > 0
            inside ^= spans_row & (is_left == (end.imag > start.imag))
        return inside

    def project(self, points: Points) -> tuple[Array, Array]:
        """Return each point's distance to the outline, and the nearest arc position."""
        queries = shapely.points(to_pairs(points))
        positions = shapely.line_locate_point(self._ring, queries, normalized=True)
        return shapely.distance(self._ring, queries), positions

    def compute_signed_distances(self, points: Points) -> Array:
        """Return each point's distance to the outline: positive inside, negative outside."""
        distances: Array = shapely.distance(self._ring, shapely.points(to_pairs(points)))
        return np.where(self.contains(points), distances, -distances)

    def find_self_intersection(self) -> complex | None:
        """Return a vertex next to where the outline crosses or touches itself, or None."""
        starts, edges = self.vertices[:, None], self.edges[:, None]
        to_starts, to_ends = self.vertices - starts, np.roll(self.vertices, -1) - starts
        straddles = _compute_cross(edges, to_starts) * _compute_cross(edges, to_ends) < 0
        local = to_starts / edges  # each vertex in each edge's frame, where the edge is [0, 1]
        touches = (
            (np.abs(local.imag) < _CONTACT_TOLERANCE)
            & (local.real > -_CONTACT_TOLERANCE)
            & (local.real < 1 - _CONTACT_TOLERANCE)
        )
        np.fill_diagonal(touches, False)
        invalid_vertices = self.vertices[(straddles & straddles.T | touches).any(axis=0)]
        return complex(invalid_vertices[0]) if len(invalid_vertices) else None

    @cached_property
    def _ring(self) -> shapely.LinearRing:
        return shapely.LinearRing(to_pairs(self.vertices))


def validate_polygon(vertices: CoordinatePairs) -> CoordinatePairs:
    """Return `vertices`, or raise ValueError if they do not form a simple polygon."""
    outline = Outline.from_points(to_points(vertices))
    if len(outline.vertices) < 3:
        raise ValueError("a polygon needs at least three distinct vertices")
    if (point := outline.find_self_intersection()) is not None:
        raise ValueError(
            f"the polygon intersects itself near [{point.real:g}, {point.imag:g}]; "
            "list the vertices in order along the boundary"
        )
    return vertices


def _compute_cross(a: Points, b: Points) -> Array:
    return a.real * b.imag - a.imag * b.real
