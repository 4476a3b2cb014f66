"""Places a recipe's electrodes on a `Shape`, and checks that they fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from eitflow.eit.geometry.outline import to_pairs, to_points
from eitflow.eit.geometry.shape import MIN_FEATURE_SIZE, Shape
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.runtime.arrays import Array, Indices

CAP, ROD = -1, -2
"""The surface of an electrode on the top or bottom of a 3D body, and of an interior electrode."""

MAX_DISTANCE_TO_BOUNDARY = 0.1
MIN_ELECTRODE_WIDTH = 0.004
"""Both in body radii."""

_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class ElectrodePlacement:
    """In the normalized coordinates of `shape`."""

    shape: Shape
    width: float
    """Along a ring, or along x on a cap, or the diameter of a rod."""
    height: float
    """Along z, or along y on a cap. Zero in 2D."""
    surfaces: Indices
    """(electrode,): the index of a ring of `shape`, or CAP or ROD."""
    arc_positions: Array
    """(electrode,): of the centers of the electrodes on rings."""
    centers: Array
    """(electrode, 3), with z = 0 in 2D."""

    @classmethod
    def from_spec(cls, spec: GeometrySpec) -> Self:
        """Place the electrodes of `spec`. Raise ValueError, naming the key, if they do not fit."""
        assert spec.electrode_width is not None
        shape = Shape.from_spec(spec)
        width = spec.electrode_width / shape.radius
        height = (spec.electrode_height or spec.electrode_width) / shape.radius
        placed = _project_onto_boundary(shape, _get_centers(spec, shape), spec.interior_electrodes)
        placement = cls(shape, width, height if shape.height else 0, *placed)
        placement._validate_size()
        placement._validate_extent()
        placement._validate_gaps()
        return placement

    def compute_gaps(self) -> Array:
        """Return the clearance of each two electrodes, (electrode, electrode).

        It is infinite for two that are on different surfaces, which can only meet at an edge.
        """
        x, y, z = np.abs(self.centers[:, None] - self.centers).T
        lengths = np.array([self.shape.rings[max(index, 0)].length for index in self.surfaces])
        along = np.abs((self.arc_positions[:, None] - self.arc_positions + 0.5) % 1 - 0.5) * lengths
        along = np.where(self.surfaces == ROD, np.hypot(x, y), along)
        gaps = np.maximum(along - self.width, z - self.height if self.height else -np.inf)
        on_cap = np.where(z > 0, np.inf, np.maximum(x - self.width, y - self.height))
        gaps = np.where(self.surfaces == CAP, on_cap, gaps)
        is_pair = (self.surfaces[:, None] == self.surfaces) & ~np.eye(len(gaps), dtype=bool)
        return np.where(is_pair, gaps, np.inf)

    def _validate_size(self) -> None:
        radius = self.shape.radius
        for key, size in (("electrode_width", self.width), ("electrode_height", self.height or 1)):
            if size < MIN_ELECTRODE_WIDTH:
                raise ValueError(
                    f"{key} is {size * radius:g} (minimum {MIN_ELECTRODE_WIDTH * radius:.3g} for "
                    f"a body of size {2 * radius:g}); specify it in the body's unit"
                )

    def _validate_extent(self) -> None:
        for index in range(len(self.centers)):
            if not self._is_within_surface(index):
                raise ValueError(
                    f"electrode {index + 1} extends beyond the surface that it is on; correct "
                    "positions, electrode_width or electrode_height"
                )

    def _is_within_surface(self, index: int) -> bool:
        shape, surface, (x, y, z) = self.shape, self.surfaces[index], self.centers[index]
        if surface == CAP:
            dx, dy = self.width / 2 - _TOLERANCE, self.height / 2 - _TOLERANCE
            return bool(shape.section.covers(shapely.box(x - dx, y - dy, x + dx, y + dy)))
        if 2 * abs(z) + self.height > (shape.height or 0) + _TOLERANCE:
            return False
        if surface == ROD:
            disk = shapely.Point(x, y).buffer(self.width / 2 + MIN_FEATURE_SIZE)
            return bool(shape.section.covers(disk))
        return bool(self.width + MIN_FEATURE_SIZE < shape.rings[surface].length)

    def _validate_gaps(self) -> None:
        gaps = self.compute_gaps()
        if gaps.min() < min(MIN_FEATURE_SIZE, 0.02 * self.width):
            first, second = divmod(int(gaps.argmin()), len(gaps))
            raise ValueError(
                f"electrodes {first + 1} and {second + 1} overlap or touch at electrode_width "
                f"{self.width * self.shape.radius:g}; correct the size or the positions"
            )


def validate_boundary_distances(distances: Array, radius: float) -> None:
    """Raise ValueError if an electrode's center is off the boundary of a body of `radius`.

    `distances`, (electrode,), is in body radii.
    """
    if distances.max() > MAX_DISTANCE_TO_BOUNDARY:
        raise ValueError(
            f"positions has electrode {distances.argmax() + 1} off the boundary, at distance "
            f"{radius * distances.max():.3g}; use a point on the boundary"
        )


def _get_centers(spec: GeometrySpec, shape: Shape) -> Array:
    """Return (electrode, 3). Without `positions`, the electrodes form a ring at half height."""
    outline = shape.rings[0]
    if spec.positions is not None:
        centers = (np.array(spec.positions) - shape.center) / shape.radius
    elif spec.angles is not None:
        centers = to_pairs(np.exp(1j * np.radians(spec.angles)) * abs(outline.vertices[0]))
    else:
        offsets = np.arange(spec.electrodes) / spec.electrodes
        centers = to_pairs(outline.interpolate(outline.top_position + offsets))
    return np.pad(centers, [(0, 0), (0, 3 - centers.shape[1])])


def _project_onto_boundary(
    shape: Shape, centers: Array, rod_numbers: tuple[int, ...]
) -> tuple[Indices, Array, Array]:
    """Return the nearest surface of each of `centers`, and the nearest arc position and point."""
    points, z, electrodes = to_points(centers[:, :2]), centers[:, 2], np.arange(len(centers))
    ring_distances, ring_positions = np.stack([ring.project(points) for ring in shape.rings], 1)
    surfaces = ring_distances.argmin(axis=0)
    overhang = np.abs(z) - (shape.height or 0) / 2
    distances = np.hypot(ring_distances.min(axis=0), np.maximum(overhang, 0))
    arc_positions = ring_positions[surfaces, electrodes]
    if shape.is_round:
        arc_positions = np.where(surfaces == 0, np.angle(points) / (2 * np.pi) % 1, arc_positions)
    if shape.height:
        is_on_cap = shapely.contains_xy(shape.section, centers[:, :2]) & (abs(overhang) < distances)
        surfaces[is_on_cap], distances[is_on_cap] = CAP, abs(overhang[is_on_cap])
    is_rod = np.isin(electrodes + 1, rod_numbers)
    surfaces[is_rod], distances[is_rod] = ROD, 0
    validate_boundary_distances(distances, shape.radius)
    for index, ring in enumerate(shape.rings):
        points[surfaces == index] = ring.interpolate(arc_positions[surfaces == index])
    z = np.where(surfaces == CAP, np.copysign((shape.height or 0) / 2, z), z)
    return surfaces, arc_positions, np.column_stack([to_pairs(points), z])
