"""A 2D section or its extrusion, with electrodes, in normalized coordinates. Needs no mesher."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from eitflow.eit.geometry.outline import UNIT_CIRCLE, Outline, Points, to_pairs, to_points
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.runtime.arrays import Array

MIN_FEATURE_SIZE = 1e-3
"""The minimum clearance between boundaries, and between electrodes, in body radii."""

_SIMPLIFICATION_TOLERANCE = 3e-3
"""In 3D every edge of a polygon becomes a face, and many narrow faces would inflate the mesh."""


@dataclass(frozen=True, eq=False)
class Shape:
    """The bounding box is centered, and spans [−1, 1] along its longest side."""

    center: Array
    """(dimension,)"""
    radius: float
    """With `center`, in the recipe's coordinates. The other fields are normalized."""
    rings: tuple[Outline, ...]
    """The outline of the section, then its holes."""
    is_round: bool
    """Whether the first ring approximates a circle about the origin."""
    height: float | None
    """None in 2D."""

    @classmethod
    def from_spec(cls, spec: GeometrySpec) -> Self:
        """Normalize the body of `spec`. Raise ValueError, naming the key, if it is invalid."""
        vertices = _get_outline_vertices(spec)
        low, high = to_pairs(vertices).min(axis=0), to_pairs(vertices).max(axis=0)
        if spec.box:
            low, high = np.append(low, -spec.box[2] / 2), np.append(high, spec.box[2] / 2)
        elif spec.height:
            low, high = np.append(low, 0), np.append(high, spec.height)
        center, radius = (low + high) / 2, float((high - low).max() / 2)
        height = float(high[2] - low[2]) / radius if len(low) == 3 else None
        polygons = [to_pairs(vertices), *map(np.array, spec.holes)]
        rings = [Outline.from_points(to_points((p - center[:2]) / radius)) for p in polygons]
        if height:
            first = 1 if spec.radius else 0  # a circle is meshed exactly
            rings[first:] = [ring.simplify(_SIMPLIFICATION_TOLERANCE) for ring in rings[first:]]
        shape = cls(center, radius, tuple(rings), spec.radius is not None, height)
        shape._validate_size()
        shape._validate_holes()
        return shape

    @property
    def dimension(self) -> int:
        return len(self.center)

    @property
    def section(self) -> shapely.Polygon:
        outline, *holes = (to_pairs(ring.vertices) for ring in self.rings)
        return shapely.Polygon(outline, holes)

    @property
    def volume(self) -> float:
        """The volume, or the area in 2D."""
        return float(self.section.area * (self.height or 1))

    def _validate_size(self) -> None:
        thickness = min(2 * self.rings[0].area / self.rings[0].length, self.height or 1)
        if thickness < (minimum := 10 * MIN_FEATURE_SIZE):
            raise ValueError(
                f"the body is {thickness * self.radius:.3g} thick (minimum "
                f"{minimum * self.radius:.3g} for a body of size {2 * self.radius:g}); "
                "give outline, radius, height and box in the same unit"
            )

    def _validate_holes(self) -> None:
        outline, *holes = (shapely.Polygon(to_pairs(ring.vertices)) for ring in self.rings)
        for index, hole in enumerate(holes):
            clearance = shapely.distance(hole, [outline.exterior, *holes[:index]]).min()
            if not outline.contains(hole) or clearance < MIN_FEATURE_SIZE:
                raise ValueError(
                    f"holes.{index} is not inside the body, or touches its outline or another "
                    "hole; use the coordinates of the body's outline"
                )


def _get_outline_vertices(spec: GeometrySpec) -> Points:
    if spec.box:
        return to_points(np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * spec.box[:2] / 2)
    return spec.radius * UNIT_CIRCLE if spec.radius else to_points(spec.outline or ())
