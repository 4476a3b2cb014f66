"""The coordinates of a result's pixels or voxels."""

import numpy as np

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Layout, Result


def get_image_dims(result: Result) -> tuple[str, ...]:
    """Return the names of the axes of the images of `result`."""
    return ("z", "y", "x")[-result.median.ndim :]


def has_recipe_coordinates(result: Result) -> bool:
    """Return whether the images' axes are in the recipe's units, and not from −1 to 1."""
    return result.layout.unit is not None or result.median.ndim == 3


def compute_coordinates(result: Result) -> dict[str, Array]:
    """Return the pixel centers along each axis of the images of `result`, by the axis's name."""
    axis = get_pixel_axis(len(result.median))
    points = np.column_stack([axis, -axis, axis][: result.median.ndim])
    if has_recipe_coordinates(result):
        points = to_recipe_coordinates(points, result.layout)
    return {name: points[:, "xyz".index(name)] for name in get_image_dims(result)}


def to_recipe_coordinates(points: Array, layout: Layout) -> Array:
    """Convert `points`, (..., dimension), from the images' [−1, 1] to the recipe's coordinates."""
    converted: Array = np.add(layout.center or 0, (layout.scale or 1) * points)
    return converted


def to_image_coordinates(points: Array, layout: Layout) -> Array:
    """Invert `to_recipe_coordinates`."""
    converted: Array = np.subtract(points, layout.center or 0) / (layout.scale or 1)
    return converted
