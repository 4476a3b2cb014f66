"""The pixels of an image: (grid, grid) over [−1, 1]², with row 0 at the top."""

from functools import cache

import numpy as np

from eitflow.runtime.arrays import Array, Mask


def get_pixel_axis(grid: int) -> Array:
    """Return the x of each of `grid` columns. Negated, it is the y of each row."""
    return (2 * np.arange(grid) + 1) / grid - 1


@cache
def get_disk_mask(grid: int) -> Mask:
    """Return the (grid, grid) mask of the pixels whose center lies in the unit disk."""
    axis = get_pixel_axis(grid)
    return axis**2 + axis[:, None] ** 2 < 1


def get_pixel_centers(grid: int) -> Array:
    """Return (pixel, 2): x and y of the pixels in the unit disk, in row-major order."""
    x, y = np.meshgrid(get_pixel_axis(grid), -get_pixel_axis(grid))
    return np.column_stack([x[get_disk_mask(grid)], y[get_disk_mask(grid)]])


def to_image(values: Array, grid: int) -> Array:
    """Scatter `values` (..., pixel) into images (..., grid, grid), with NaN outside the disk."""
    image = np.full((*values.shape[:-1], grid, grid), np.nan, np.float32)
    image[..., get_disk_mask(grid)] = values
    return image
