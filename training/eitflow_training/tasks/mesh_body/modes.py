"""The image basis of a meshed body: the smoothest functions on a coarse raster."""

import numpy as np
from scipy import linalg, ndimage
from scipy.spatial.distance import cdist

from eitflow.eit.body.mesh_raster import MeshRaster
from eitflow.eit.geometry.grid import build_grid, get_grid_points, to_pixel_coordinates
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError

_RASTER_CELL_COUNTS = {2: 1000, 3: 2500}
_MAX_RASTER_SIZE = 63


def build_raster(mesh: ElectrodeMesh) -> MeshRaster:
    """Choose a raster with a fixed number of cells in `mesh`."""
    size = 2 * (_RASTER_CELL_COUNTS[mesh.dimension] / mesh.volumes.sum()) ** (1 / mesh.dimension)
    return MeshRaster(mesh, build_grid(mesh, min(round(size), _MAX_RASTER_SIZE)).mask)


def compute_modes(raster: MeshRaster, count: int) -> Array:
    """Return the leading eigenfunctions of a Gaussian kernel, (mode, cell), of mean square 1."""
    points = get_grid_points(raster.mask)
    if len(points) < count:
        raise InputError(
            f"the body covers only {len(points)} voxels, fewer than modes ({count}); lower modes, "
            "or describe so thin a body in 2D"
        )
    length = 1 / len(raster.mask) * (len(points) / count) ** (1 / raster.mask.ndim)
    kernel = np.exp(-cdist(points, points, "sqeuclidean") / (2 * length**2))
    # Normalizing by the neighbors keeps the modes from fading toward the boundary.
    degrees = kernel.sum(axis=1) ** 0.5
    leading = len(points) - count, len(points) - 1
    _, axes = linalg.eigh(kernel / np.outer(degrees, degrees), subset_by_index=leading)
    modes: Array = np.sqrt(len(points)) * np.linalg.qr(axes[:, ::-1] / degrees[:, None]).Q.T
    return modes.astype(np.float16)


def compute_projection(raster: MeshRaster, modes: Array, mesh: ElectrodeMesh) -> Array:
    """Return the matrix, (cell, mode), from values on `mesh` to the coefficients of `modes`."""
    coordinates = to_pixel_coordinates(mesh.centroids, len(raster.mask)).T
    values = [
        ndimage.map_coordinates(image, coordinates, order=1, mode="nearest")
        for image in raster.extrapolate_cells(modes)
    ]
    projection: Array = (values * mesh.volumes / mesh.volumes.sum()).T.astype(np.float32)
    return projection
