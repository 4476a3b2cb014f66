"""Regions that the user draws on an image."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from eitflow.analysis.lungs.ventilation import get_lung_weights
from eitflow.eit.body.pixels import RASTER_SIZE
from eitflow.eit.body.raster import BodyRaster
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError

_OVERSAMPLING = 8


def build_region_weights(raster: BodyRaster, regions: Mapping[str, ArrayLike]) -> Arrays:
    """Convert `regions`, square masks of any size, to weights on the lungs' cells, each (cell,)."""
    weights = {}
    for name, region in regions.items():
        if name in (*raster.regions, "right", "left"):
            raise InputError(f"`regions` has the name {name!r} of a built-in region; rename it")
        mask = np.asarray(region)
        is_square = mask.ndim == 2 and mask.shape[0] == mask.shape[1] > 0
        if not is_square or mask.dtype.kind not in "biuf" or not np.isin(mask, (0, 1)).all():
            raise InputError(
                f"`regions` entry {name!r} must be a square image of booleans, or of 0 and 1; "
                f"it has shape {mask.shape} and dtype {mask.dtype}"
            )
        coverage = raster.extract_cells(_resample_mask(mask)[None])[:, 0]
        weights[name] = coverage * get_lung_weights(raster)[0]
    return weights


def compute_region_shares(
    raster: BodyRaster, modes: Array, parameters: Array, weights: Arrays
) -> Arrays:
    """Return each region's share of the ventilation, (sample,); `parameters` is (sample, mode)."""
    total = parameters @ (get_lung_weights(raster)[0] @ modes)
    return {
        f"share_{name}": (parameters @ (region @ modes) / total).clip(0, 1)
        for name, region in weights.items()
    }


def _resample_mask(mask: Array) -> Array:
    """Return the fraction of each raster pixel that `mask` covers."""
    size = RASTER_SIZE * _OVERSAMPLING
    indices = ((np.arange(size) + 0.5) * len(mask) / size).astype(int)
    fine = mask[np.ix_(indices, indices)].reshape(RASTER_SIZE, _OVERSAMPLING, RASTER_SIZE, -1)
    coverage: Array = fine.mean(axis=(1, 3))
    return coverage
