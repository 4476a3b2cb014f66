"""The raster cells that overlap a body. Statistics are computed on these, for any output grid."""

from functools import lru_cache, partial

import numpy as np

from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.pixels import (
    RASTER_SIZE,
    get_pixel_points,
    rasterize_outline,
    resample_to_grid,
)
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.geometry.outline import Outline, Points
from eitflow.runtime.arrays import Array, Mask

LAYERS = tuple(f"layer_{number}" for number in range(1, 5))
CHEST_SIDES = {"top": "front", "bottom": "back", "left": "right", "right": "left"}
"""The anatomical name of each side of the image. A chest is viewed from the feet, as in CT."""

_OVERSAMPLING = 8
_FINE_GRID = _OVERSAMPLING * RASTER_SIZE


class BodyRaster:
    def __init__(self, spec: BodySpec) -> None:
        self.geometry = BodyGeometry.from_spec(spec)
        self.sides = CHEST_SIDES if spec.breathes else None
        self._get_body_mask = lru_cache(4)(partial(rasterize_outline, self.geometry.outline))
        regions = self._build_region_masks()
        self.regions = tuple(regions)
        """The region names: "global", the layers, then the quadrants."""

        coverage = np.array([_downsample_mask(mask) for mask in regions.values()])
        self._is_cell = coverage[0] > 0
        self.inner_mask: Mask = coverage[0] > 0.5
        """(RASTER_SIZE, RASTER_SIZE): the cells of `is_inner`."""
        coverage = np.ascontiguousarray(coverage[:, self._is_cell])
        self.weights = (coverage / coverage[0].sum()).astype(np.float32)
        """(region, cell): the area of their intersection, as a fraction of the body's area."""
        self.is_inner: Mask = self.inner_mask[self._is_cell]
        """(cell,): whether more than half of the cell is inside the body."""

        pixel_points = get_pixel_points(RASTER_SIZE)
        self.points = pixel_points[self._is_cell]
        """(cell,): the cell centers, as x + iy."""
        self._nearest_cells = np.abs(pixel_points[..., None] - self.points).argmin(axis=-1)
        self.normalized_coordinates = np.array(self._to_box_coordinates(self.points), np.float32)
        """(2, cell): from 0 to 1 across the body's bounding box, rightwards and downwards."""
        self.is_lung: Mask = self._find_lung_cells(spec)
        """(cell,): inside the prior's organ `lungs`; without that organ, inside the body."""

    def extract_cells(self, rasters: Array) -> Array:
        """Return the cells of `rasters`: (image, RASTER_SIZE, RASTER_SIZE) -> (cell, image)."""
        return np.ascontiguousarray(rasters[:, self._is_cell].T, np.float32)

    def render_images(self, values: Array, grid: int) -> Array:
        """Interpolate `values`, with NaN outside the body: (..., cell) -> (..., `grid`, `grid`)."""
        images = resample_to_grid(values[..., self._nearest_cells], grid)
        return np.where(self._get_body_mask(grid), images, np.nan)

    def _find_lung_cells(self, spec: BodySpec) -> Mask:
        if (lungs := spec.training_prior.organs.get("lungs")) is None:
            return self.is_inner
        outlines = (Outline.from_points(self.geometry.normalize_points(p)) for p in lungs.outlines)
        is_lung: Mask = np.logical_or.reduce([lung.contains(self.points) for lung in outlines])
        return self.is_inner & is_lung

    def _build_region_masks(self) -> dict[str, Mask]:
        body = rasterize_outline(self.geometry.outline, _FINE_GRID)
        x, y = self._to_box_coordinates(get_pixel_points(_FINE_GRID))
        masks = {"global": body}
        for index, name in enumerate(LAYERS):
            masks[name] = body & (np.floor(len(LAYERS) * y) == index)
        side_names = self.sides or {side: side for side in CHEST_SIDES}
        for row, in_row in (("top", y < 0.5), ("bottom", y >= 0.5)):
            for column, in_column in (("left", x < 0.5), ("right", x >= 0.5)):
                masks[f"{side_names[row]}_{side_names[column]}"] = body & in_row & in_column
        return masks

    def _to_box_coordinates(self, points: Points) -> tuple[Array, Array]:
        vertices = self.geometry.outline.vertices
        width, height = np.ptp(vertices.real), np.ptp(vertices.imag)
        return 0.5 + points.real / width, 0.5 - points.imag / height


def _downsample_mask(mask: Mask) -> Array:
    """Return the fraction of each raster pixel that `mask`, on the fine grid, covers."""
    coverage: Array = mask.reshape(RASTER_SIZE, _OVERSAMPLING, RASTER_SIZE, -1).mean(axis=(1, 3))
    return coverage
