"""The coarse raster of a meshed body, on which a flow's statistics are computed."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import distance_transform_edt

from eitflow.eit.geometry.grid import build_grid, build_interpolation, transform_axes
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Array, Mask


class MeshRaster:
    def __init__(self, mesh: ElectrodeMesh, mask: Mask) -> None:
        """`mask`, (y, x) or (z, y, x), marks the raster's cells, whose centers are in `mesh`."""
        self.mask = mask
        self._get_body_mask = lru_cache(4)(lambda size: build_grid(mesh, size).mask)
        nearest = distance_transform_edt(~mask, return_distances=False, return_indices=True)
        self._nearest_cells = (np.cumsum(mask).reshape(mask.shape) - 1)[*nearest]

    def extrapolate_cells(self, values: Array) -> Array:
        """Fill the raster with the nearest of `values`: (image, cell) -> (image, *raster)."""
        return values.astype(np.float32, copy=False)[:, self._nearest_cells]

    def render_images(self, values: Array, size: int) -> Array:
        """Interpolate `values`, (image, cell), to `size` pixels a side, with NaN outside."""
        mask = self._get_body_mask(size)
        interpolation = build_interpolation(len(self.mask), size)
        images = transform_axes(interpolation, self.extrapolate_cells(values))
        return np.where(mask, images, np.float32("nan"))
