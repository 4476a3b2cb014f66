"""A tank's per-pixel class counts, computed on the GPU."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_raster import GpuRasterizer, create_linear_field
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.eit.imaging.grid import to_image
from eitflow.eit.imaging.objects import OBJECT_SAMPLE_COUNT
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.objects import get_object_finder
from eitflow.eit.tank.raster import CLASS_THRESHOLD, build_class_statistics
from eitflow.eit.tank.spec import TankSpec
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import DeviceArray, Gpu


def create_tank_reducer(
    gpu: Gpu,
    spec: TankSpec,
    grid: int,
    get_transform: Callable[[FrameFeatures], Array],
    inflation: float,
) -> GpuImageReducer:
    """Return the reducer for images of `grid`² pixels; `get_transform` yields mode coefficients."""
    rasterizer = _get_rasterizer(gpu, spec.modes, grid)
    find_objects = get_object_finder(spec.modes, inflation)

    def reduce_statistics(coefficients: DeviceArray) -> list[DeviceArray]:
        counts = rasterizer.reduce_statistics(_count_classes, coefficients)
        return [coefficients[:OBJECT_SAMPLE_COUNT], *counts]

    def build_images(coefficients: Array, *counts: Array) -> ImageStatistics:
        return replace(_build_images(grid, *counts), objects=find_objects(coefficients))

    return GpuImageReducer(get_transform, reduce_statistics, build_images, inflation)


@lru_cache(maxsize=8)
def _get_rasterizer(gpu: Gpu, mode_count: int, grid: int) -> GpuRasterizer:
    evaluate_modes = get_harmonics(mode_count).evaluate_modes
    return GpuRasterizer(lambda points: create_linear_field(gpu, evaluate_modes(points)), grid)


def _count_classes(values: DeviceArray) -> tuple[list[DeviceArray], DeviceArray]:
    conductive, resistive = values > CLASS_THRESHOLD, values < -CLASS_THRESHOLD
    return [conductive.sum(axis=0), resistive.sum(axis=0)], (conductive | resistive).sum(axis=1)


def _build_images(
    grid: int, conductive_counts: Array, resistive_counts: Array, pixel_counts: Array
) -> ImageStatistics:
    counts = np.array([conductive_counts, resistive_counts])
    conductive, resistive = to_image(counts / len(pixel_counts), grid)
    return build_class_statistics(conductive, resistive, pixel_counts / counts.shape[1])
