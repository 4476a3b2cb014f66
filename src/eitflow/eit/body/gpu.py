"""A body's image statistics, computed on the GPU."""

from collections.abc import Callable

import numpy as np

from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.imaging.gpu_raster import compute_pixel_statistics
from eitflow.eit.imaging.objects import OBJECT_SAMPLE_COUNT
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import DeviceArray, Gpu


def create_body_reduction(
    gpu: Gpu, spec: BodySpec, raster: BodyRaster, modes: Array
) -> Callable[[DeviceArray], list[DeviceArray]]:
    """Return a reducer's `reduce_statistics` for the basis `modes`, (cell, parameter).

    It returns the cells' median, mean, standard deviation and inclusion probability, (4, cell),
    the inclusion areas, (sample,), the regional signals, (region, sample), and the parameters of
    the samples in which objects are found.
    """
    basis, weights, is_inner = map(gpu.copy_to_device, (modes.T, raster.weights, raster.is_inner))

    def reduce_statistics(parameters: DeviceArray) -> list[DeviceArray]:
        images = parameters @ basis
        magnitudes = abs(images)
        peaks = (magnitudes * is_inner).max(axis=1, keepdims=True)
        thresholds = np.maximum(spec.inclusion.of_peak * peaks, spec.inclusion.least)
        is_inclusion = (magnitudes > thresholds).astype(np.float32)
        cells = np.stack([*compute_pixel_statistics(images), is_inclusion.mean(axis=0)])
        return [
            cells,
            is_inclusion @ weights[0],
            weights @ images.T,
            parameters[:OBJECT_SAMPLE_COUNT],
        ]

    return reduce_statistics
