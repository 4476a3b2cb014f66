"""Priors built on a Gaussian field.

u(x, y) = Σ √λₖₗ ξₖₗ cₖ cₗ cos(kπ(x+1)/2) cos(lπ(y+1)/2) for k, l = 0…15, with c₀ = 1 and
otherwise √2. Latent 16k + l is ξₖₗ, and λ is a function of μ = π²(k² + l²).
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from eitflow.eit.absolute.binary_prior import BinaryPrior
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_axis, to_image
from eitflow.numerics.medians import compute_moments
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile

MODE_COUNT = 16
"""Along each axis."""
MAX_FIELD_VALUE = np.float32(16)
"""Images clip u to this magnitude, so that the variance of exp u is finite for any frame."""

_ORDERS = np.arange(MODE_COUNT)
_MU = np.pi**2 * (_ORDERS[:, None] ** 2 + _ORDERS**2)
_ROWS_PER_BLOCK = 32  # image rows that share one pass over the latents
_EXP_COEFFICIENTS = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))


class GaussianField:
    """The field u, with the (k, l) matrix of `eigenvalues` λ."""

    def __init__(self, eigenvalues: Array) -> None:
        self._amplitudes = np.sqrt(eigenvalues).astype(np.float32)

    def build_evaluator(self, points: Array) -> Callable[[Array], Array]:
        """Return the map from latents (sample, latent) to u (sample, point) at `points`."""
        x_basis, y_basis = _evaluate_basis(points[:, 0]), _evaluate_basis(points[:, 1])
        modes = np.einsum("kl,pk,pl->klp", self._amplitudes, x_basis, y_basis)
        modes = modes.reshape(MODE_COUNT**2, -1)
        return lambda latents: np.asarray(latents, np.float32) @ modes

    def iter_pixel_rows(self, latents: Array, grid: int) -> Iterator[Array]:
        """Yield u (pixel, sample) in the disk, one image row at a time to stay in the cache."""
        axis = get_pixel_axis(grid)
        x_basis, y_basis = _evaluate_basis(axis), _evaluate_basis(-axis)
        coefficients = np.asarray(latents, np.float32).reshape(-1, MODE_COUNT, MODE_COUNT)
        coefficients = coefficients * self._amplitudes
        for start in range(0, grid, _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            rows = y_basis[block] @ coefficients.reshape(-1, MODE_COUNT).T
            for row, row_mask in zip(rows, get_disk_mask(grid)[block], strict=True):
                yield x_basis[row_mask] @ row.reshape(-1, MODE_COUNT).T


class LevelSetPrior(BinaryPrior):
    """Conductivity 2 where u > 0, and 1 elsewhere."""

    dimension = MODE_COUNT**2
    field = GaussianField((1 + _MU / 35**2) ** -5)

    def build_level_set(self, points: Array) -> Callable[[Array], Array]:
        return self.field.build_evaluator(points)

    def count_coverage(self, latents: Array, grid: int) -> tuple[Indices, Indices]:
        pixel_counts = np.zeros(len(latents), np.int32)
        rows = self.field.iter_pixel_rows(latents, grid)
        sample_counts = [_count_above(row, 0.0, pixel_counts) for row in rows]
        return np.concatenate(sample_counts), pixel_counts


class LogNormalPrior:
    """Conductivity exp u."""

    dimension = MODE_COUNT**2
    threshold = 1.1
    field = GaussianField(1e16 * (40**2 + _MU) ** -6)

    def build_conductivity_map(self, mesh: ElectrodeMesh) -> Callable[[Array], Array]:
        evaluate_field = self.field.build_evaluator(mesh.centroids)
        return lambda latents: np.exp(evaluate_field(latents))

    def rasterize(self, latents: Array, grid: int) -> Array:
        u = np.concatenate(list(self.field.iter_pixel_rows(latents, grid)))
        return to_image(_apply_exp(u).T, grid)

    def compute_image_statistics(
        self, latents: Array, grid: int, threshold: float
    ) -> ImageStatistics:
        pixel_counts = np.zeros(len(latents), np.int32)
        rows = []
        for u in self.field.iter_pixel_rows(latents, grid):
            conductivity = _apply_exp(u)
            probability = _count_above(conductivity, threshold, pixel_counts) / len(latents)
            rows.append([*compute_moments(conductivity), probability])
        areas = pixel_counts / get_disk_mask(grid).sum()
        return build_continuous_statistics(np.concatenate(rows, axis=1), areas, grid)


def build_continuous_statistics(statistics: Array, areas: Array, grid: int) -> ImageStatistics:
    """Build the images from `statistics` (4, pixel): median, mean, sd and inclusion probability."""
    names = ("median", "mean", "std", "inclusion_probability")
    return ImageStatistics(dict(zip(names, to_image(statistics, grid), strict=True)), areas)


def _evaluate_basis(coordinates: Array) -> Array:
    """Return (coordinate, k): cₖ cos(kπ(x+1)/2)."""
    cosines = np.cos(np.outer(coordinates + 1, _ORDERS) * np.pi / 2)
    return (cosines * np.where(_ORDERS, np.sqrt(2), 1)).astype(np.float32)


@jit_compile
def _apply_exp(u: Array) -> Array:
    """Exponentiate in place, as (Taylor series of u/8)⁸; np.exp would take half the imaging time.

    The relative error is under 3e-6 for |u| < 4, which is 20 of the prior's standard deviations.
    """
    for pixel in range(len(u)):
        for sample in range(u.shape[1]):
            clipped = min(max(u[pixel, sample], -MAX_FIELD_VALUE), MAX_FIELD_VALUE)
            eighth, root = clipped / np.float32(8), np.float32(0)
            for coefficient in _EXP_COEFFICIENTS:
                root = root * eighth + coefficient
            u[pixel, sample] = np.square(np.square(np.square(root)))
    return u


@jit_compile
def _count_above(values: Array, threshold: float, pixel_counts: Indices) -> Indices:
    """Count each pixel's samples above `threshold`; add each sample's pixels to `pixel_counts`."""
    sample_counts = np.empty(len(values), np.int32)
    for pixel in range(len(values)):
        total = np.int32(0)
        for sample in range(values.shape[1]):
            is_above = np.int32(values[pixel, sample] > np.float32(threshold))
            pixel_counts[sample] += is_above
            total = np.int32(total + is_above)
        sample_counts[pixel] = total
    return sample_counts
