"""The objects in samples of a tank's Fourier–Bessel coefficients."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_centers
from eitflow.eit.imaging.objects import ObjectFinder
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.raster import CLASS_THRESHOLD
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import DetectedObject


@cache
def get_object_finder(
    mode_count: int, inflation_factor: float
) -> Callable[[Array], list[DetectedObject]]:
    """Return the function from coefficients, (sample, mode), to objects, for any output grid."""
    grid = round(2 * np.sqrt(mode_count))  # three points per shortest wavelength
    basis = get_harmonics(mode_count).evaluate_modes(get_pixel_centers(grid)).T.copy()
    # The samples are inflated for unfamiliar shapes, which affect a centroid less than a pixel.
    finder = ObjectFinder(get_disk_mask(grid), width_scale=inflation_factor**-0.5)
    return partial(finder.find_class_objects, basis=basis, threshold=float(CLASS_THRESHOLD))
