"""The pixels or voxels of an image of a meshed body.

They cover [−1, 1] along each axis. The axes are (y, x) or (z, y, x). Row 0 has the largest y, and
x and z increase with their index.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.runtime.errors import InputError

MAX_VOLUME_SIZE = 128

_TOLERANCE = 1e-9
_CELLS_PER_CHUNK = 512


@dataclass(frozen=True, eq=False)
class Grid:
    mask: Mask
    """(size, size) or (size, size, size): whether the center of a pixel is inside the body."""
    cell_indices: Indices
    """(point,): the mesh cell that contains each of `points`."""

    @property
    def points(self) -> Array:
        """(point, dimension): x, y and z of the centers that are inside, in row-major order."""
        return get_grid_points(self.mask)

    def to_images(self, values: Array) -> Array:
        """Scatter `values`, (..., point), into images with NaN outside the body."""
        images = np.full((*values.shape[:-1], *self.mask.shape), np.nan, np.float32)
        images[..., self.mask] = values
        return images


def get_grid_points(mask: Mask) -> Array:
    """Return x, y and z of the centers of the pixels in `mask`: (point, dimension)."""
    return _to_points(np.argwhere(mask), len(mask))


def build_grid(mesh: ElectrodeMesh, size: int) -> Grid:
    """Locate the centers of a grid of `size` pixels along each axis in `mesh`."""
    if mesh.dimension == 3 and size > MAX_VOLUME_SIZE:
        raise InputError(f"`grid` is {size}, but the maximum for a 3D body is {MAX_VOLUME_SIZE}")
    cell_indices = np.full((size,) * mesh.dimension, -1)
    coefficients = mesh.compute_basis_coefficients()
    for start in range(0, len(mesh.cells), _CELLS_PER_CHUNK):
        vertices = mesh.nodes[mesh.cells[start : start + _CELLS_PER_CHUNK]]
        cells, pixels = _list_pixels_in_boxes(vertices, size)
        affine_points = np.insert(_to_points(pixels, size), 0, 1, axis=1)
        barycentric = np.einsum("pa,pav->vp", affine_points, coefficients[start + cells])
        is_inside = (barycentric > -_TOLERANCE).all(axis=0)
        cell_indices[*pixels[is_inside].T] = start + cells[is_inside]
    return Grid(cell_indices >= 0, cell_indices[cell_indices >= 0])


def to_pixel_coordinates(points: Array, size: int) -> Array:
    """Convert `points`, (..., dimension), to fractional indices along the axes of an image."""
    return ((_flip_y(points)[..., ::-1] + 1) * size - 1) / 2


def sample_images_at_points(images: Array, points: Array) -> Array:
    """Return the pixel of `images` at each of `points`: (..., *image) -> (..., point).

    A point whose pixel is NaN, as at the boundary of a result, takes the nearest other pixel.
    """
    size, dimension = images.shape[-1], points.shape[1]
    is_missing = np.isnan(images).any(axis=tuple(range(images.ndim - dimension)))
    nearest = distance_transform_edt(is_missing, return_distances=False, return_indices=True)
    pixels = np.rint(to_pixel_coordinates(points, size)).astype(int).clip(0, size - 1)
    values: Array = images[..., *nearest[:, *pixels.T]]
    return values


def build_interpolation(source_size: int, target_size: int) -> Array:
    """Return the (target, source) matrix of linear interpolation between pixel centers."""
    positions = (np.arange(target_size) + 0.5) * source_size / target_size - 0.5
    distances = np.abs(positions.clip(0, source_size - 1)[:, None] - np.arange(source_size))
    weights: Array = np.maximum(1 - distances, 0).astype(np.float32)
    return weights


def transform_axes(matrix: Array, images: Array) -> Array:
    """Multiply every axis of `images` but the first by `matrix`, (new size, size)."""
    for _ in range(images.ndim - 1):
        images = np.tensordot(images, matrix, axes=(1, 1))
    return images


def _list_pixels_in_boxes(vertices: Array, size: int) -> tuple[Indices, Indices]:
    """Return the pairs of a cell, (pair,), and a pixel in its bounding box, (pair, axis)."""
    fractional = to_pixel_coordinates(vertices, size)
    low = np.ceil(fractional.min(axis=1) - _TOLERANCE).clip(0, size).astype(int)
    high = np.floor(fractional.max(axis=1) + _TOLERANCE + 1).clip(0, size).astype(int)
    extents = high - low
    counts = extents.prod(axis=1)
    cells = np.repeat(np.arange(len(vertices)), counts)
    offsets = np.arange(len(cells)) - (counts.cumsum() - counts)[cells]
    pixels = low[cells]
    for axis in range(pixels.shape[1]):
        offsets, remainders = np.divmod(offsets, extents[cells, axis])
        pixels[:, axis] += remainders
    return cells, pixels


def _to_points(pixels: Indices, size: int) -> Array:
    return _flip_y((2 * pixels[:, ::-1] + 1) / size - 1)


def _flip_y(points: Array) -> Array:
    flipped: Array = points * [1, -1, 1][: points.shape[-1]]
    return flipped
