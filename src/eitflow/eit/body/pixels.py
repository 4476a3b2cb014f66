"""Pixel coordinates, and interpolation from the coarse square raster of a bundle's image modes."""

from functools import cache

import numpy as np

from eitflow.eit.geometry.outline import Outline, Points
from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.runtime.arrays import Array, Mask

RASTER_SIZE = 32


def get_pixel_points(grid: int) -> Points:
    """Return the pixel centers as x + iy, with row 0 at the top: (`grid`, `grid`)."""
    return get_pixel_axis(grid) - 1j * get_pixel_axis(grid)[:, None]


def rasterize_outline(outline: Outline, grid: int) -> Mask:
    """Return a (`grid`, `grid`) mask of the pixels whose centers are inside `outline`."""
    return outline.contains(get_pixel_points(grid))


def resample_to_grid(rasters: Array, grid: int) -> Array:
    """Resample `rasters` bilinearly: (..., RASTER_SIZE, RASTER_SIZE) -> (..., `grid`, `grid`)."""
    weights = _get_grid_weights(grid)
    return weights @ rasters.astype(np.float32) @ weights.T


def interpolate_at_points(rasters: Array, points: Points) -> Array:
    """Interpolate `rasters` at `points`: (image, RASTER_SIZE, RASTER_SIZE) -> (image, point)."""
    rows = rasters.astype(np.float32) @ _compute_weights(points.real).T
    values: Array = np.einsum("mrp,pr->mp", rows, _compute_weights(-points.imag))
    return values


@cache
def _get_grid_weights(grid: int) -> Array:
    return _compute_weights(get_pixel_axis(grid))


def _compute_weights(coordinates: Array) -> Array:
    """Return the weights of the raster's columns at each x: (coordinate, RASTER_SIZE).

    Linear interpolation keeps probabilities within [0, 1] and interval bounds in order.
    """
    axis = get_pixel_axis(RASTER_SIZE)
    columns = [np.interp(coordinates, axis, unit) for unit in np.eye(RASTER_SIZE)]
    return np.array(columns, np.float32).T
