"""The result for a body that is more uniform than the log-normal prior allows.

The prior fluctuates everywhere, so its samples add inclusions wherever the data cannot rule them
out. Beside the electrodes the data do decide, and show whether the body fluctuates at all.
"""

from functools import lru_cache

import numpy as np

from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_centers
from eitflow.runtime.arrays import Array, Indices
from eitflow.schemas.results import FrameWarning, Result

_MIN_RING_RADIUS = 0.8
_MIN_FLUCTUATION = 0.04
"""The median |log conductivity| in the outer ring. One prior sample in 500 has less."""
_MIN_GRID = 16
"""A coarser image has too few pixels in the ring."""
_MIN_OBJECT_LOG_CONTRAST = 1
"""A fainter image may be that of a smaller object, which the prior has spread out."""

_WARNING = FrameWarning(
    code="outside_prior",
    message="The body is more uniform than this model's prior, so the inclusions and their median "
    "area are too large. For objects in a uniform background, use model 'star', or 'disk' "
    "with a reference.",
)


def correct_uniform_body(result: Result, threshold: float) -> Result:
    """Warn if `result` hardly differs from 1 along the boundary, and extend its area downwards.

    The area of any other body outside the prior is extended too, because the image of a strong
    object reaches the boundary.
    """
    warnings = result.warnings + ([_WARNING] if _is_uniform(result.mean) else [])
    if not any(warning.code == _WARNING.code for warning in warnings):
        return result
    low = min(result.area.low, _compute_min_area(result.mean, threshold))
    area = result.area.model_copy(update={"low": low})
    return result.model_copy(update={"area": area, "warnings": warnings})


def _is_uniform(mean: Array) -> bool:
    if len(mean) < _MIN_GRID:
        return False
    return bool(
        np.median(np.abs(np.log(mean.take(_get_ring_pixels(len(mean)))))) < _MIN_FLUCTUATION
    )


def _compute_min_area(mean: Array, threshold: float) -> float:
    """Return the area of sharp objects with the same integral as `mean` has above half its peak."""
    logs = np.log(mean[get_disk_mask(len(mean))])
    is_core = logs > max(np.log(threshold), np.abs(logs).max() / 2)
    pixel_count = logs[is_core].sum() // max(logs.max(), _MIN_OBJECT_LOG_CONTRAST)
    return float(pixel_count / len(logs))


@lru_cache(maxsize=8)
def _get_ring_pixels(grid: int) -> Indices:
    is_in_ring = np.hypot(*get_pixel_centers(grid).T) > _MIN_RING_RADIUS
    indices: Indices = np.flatnonzero(get_disk_mask(grid))[is_in_ring]
    return indices
