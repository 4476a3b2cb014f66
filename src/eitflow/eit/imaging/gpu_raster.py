"""Per-pixel statistics of sampled images, computed on the GPU."""

from collections.abc import Callable, Sequence

import numpy as np

from eitflow.eit.imaging.grid import get_pixel_centers
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import DeviceArray, Gpu

DeviceField = Callable[[DeviceArray], DeviceArray]
"""Evaluates a field at fixed points: (sample, parameter) -> (sample, point)."""

PixelReduction = Callable[[DeviceArray], tuple[Sequence[DeviceArray], DeviceArray]]
"""Reduces (sample, pixel) to statistics, each (pixel,), and inclusion pixel counts, (sample,)."""

_TILE_PIXEL_COUNT = 4096  # This bounds the memory of a large grid.


class GpuRasterizer:
    """Evaluates a field on the pixels of the unit disk, one tile at a time."""

    def __init__(self, create_field: Callable[[Array], DeviceField], grid: int) -> None:
        """Call `create_field` with the centers, (point, 2), of each tile of a `grid`² image."""
        points = get_pixel_centers(grid)
        starts = range(0, len(points), _TILE_PIXEL_COUNT)
        self._tiles = [create_field(points[start : start + _TILE_PIXEL_COUNT]) for start in starts]

    def reduce_statistics(
        self, reduce_pixels: PixelReduction, parameters: DeviceArray
    ) -> list[DeviceArray]:
        """Return the statistics of `reduce_pixels` for all pixels, then the pixel counts."""
        reductions = (reduce_pixels(field(parameters)) for field in self._tiles)
        statistics, pixel_counts = zip(*reductions, strict=True)
        if len(statistics) == 1:
            return [*statistics[0], pixel_counts[0]]
        return [*map(np.concatenate, zip(*statistics, strict=True)), sum(pixel_counts)]


def create_linear_field(gpu: Gpu, basis: Array) -> DeviceField:
    """Return the field `parameters @ basis`, for a `basis` of shape (parameter, point)."""
    device_basis = gpu.copy_to_device(basis)
    return lambda parameters: parameters @ device_basis


def compute_pixel_statistics(values: DeviceArray) -> list[DeviceArray]:
    """Return the upper median, mean and standard deviation of `values`, (sample, pixel)."""
    return [np.sort(values, axis=0)[len(values) // 2], values.mean(axis=0), values.std(axis=0)]
