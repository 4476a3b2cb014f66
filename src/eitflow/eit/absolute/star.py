"""The prior of two star-shaped inclusions.

Each has 19 latents (c₁, c₂, ξ₀, a₁…a₈, b₁…b₈). Its center is 0.7 (c/|c|) √(1 − exp(−|c|²/2)),
uniform on a disk, and its radius about the center is (1 + tanh u(θ)) / 2, where
u(θ) = −0.45 + 0.25 ξ₀ + Σₖ 0.12 (1 + (k/3)²)^(−3/2) (aₖ cos kθ + bₖ sin kθ).
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eitflow.eit.absolute.binary_prior import BinaryPrior
from eitflow.eit.absolute.polygons import count_polygon_coverage
from eitflow.eit.imaging.grid import get_disk_mask
from eitflow.numerics.sigmoid import multiply_by_sigmoid
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile, jit_inline

HARMONIC_COUNT = 8
LATENTS_PER_INCLUSION = 3 + 2 * HARMONIC_COUNT
INCLUSION_SWAP = np.roll(np.arange(2 * LATENTS_PER_INCLUSION), LATENTS_PER_INCLUSION)
"""The permutation of the latents that exchanges the two inclusions, which changes no image."""

_INCLUSION_ORDER = np.array([0, 1, 2, 4, 12, 5, 13, 6, 14, 3, 11, 7, 15, 8, 16, 9, 17, 10, 18])
FLOW_ORDER = (_INCLUSION_ORDER[:, None] + [0, LATENTS_PER_INCLUSION]).ravel()
"""The latents of both inclusions, interleaved, from the best constrained by the data to the worst.

The first harmonic is poorly constrained, as it moves an inclusion much as its center does.
"""

_ORDERS = np.arange(1, HARMONIC_COUNT + 1)
_AMPLITUDES = np.r_[0.25, np.tile(0.12 * (1 + (_ORDERS / 3) ** 2) ** -1.5, 2)].astype(np.float32)
_MEAN_U = np.float32(-0.45)
_MAX_CENTER_DISTANCE = np.float32(0.7)


class StarPrior(BinaryPrior):
    dimension = 2 * LATENTS_PER_INCLUSION

    def build_level_set(self, points: Array) -> Callable[[Array], Array]:
        x, y = np.ascontiguousarray(points.T, np.float32)

        def compute_levels(latents: Array) -> Array:
            u, distance = _evaluate_series_batch(_decode_samples(latents), x, y)
            levels = (compute_radius(u) - distance).reshape(len(latents), 2, -1)
            union: Array = np.maximum(levels[:, 0], levels[:, 1])
            return union

        return compute_levels

    def count_coverage(self, latents: Array, grid: int) -> tuple[Indices, Indices]:
        theta, basis = _get_vertex_basis(grid)
        shapes, mask = _decode_samples(latents), get_disk_mask(grid)
        centers = shapes[:, :2].copy().reshape(-1, 2, 2)
        radii = _convert_to_radii(shapes[:, 2:] @ basis).reshape(len(latents), 2, -1)
        sample_counts, pixel_counts = count_polygon_coverage(centers, radii, theta, mask)
        return sample_counts[mask], pixel_counts


def build_symmetry_matrix(angle: float, sign: int) -> Array:
    """Build the orthogonal map of the latents that moves polar angle θ to `sign`·θ + `angle`."""
    block = np.eye(LATENTS_PER_INCLUSION)
    harmonic_planes = [(k, [2 + k, 2 + k + HARMONIC_COUNT]) for k in range(1, HARMONIC_COUNT + 1)]
    for order, plane in [(1, [0, 1]), *harmonic_planes]:
        cos, sin = np.cos(order * angle), np.sin(order * angle)
        block[np.ix_(plane, plane)] = [[cos, -sign * sin], [sin, sign * cos]]
    return np.kron(np.eye(2), block)


def compute_radius(u: Array) -> Array:
    """Map values `u` of the Fourier series to radii between 0 and 1."""
    radii: Array = (np.float32(1) + np.tanh(u)) / np.float32(2)
    return radii


@jit_compile
def decode_inclusion(latents: Array, shape: Array) -> None:
    """Fill `shape` from one inclusion's `latents`: its center, then the coefficients of u."""
    squared_norm = latents[0] * latents[0] + latents[1] * latents[1] + np.float32(1e-20)
    quantile = -math.expm1(-squared_norm / np.float32(2))
    scale = _MAX_CENTER_DISTANCE * math.sqrt(quantile / squared_norm)
    shape[0], shape[1] = scale * latents[0], scale * latents[1]
    for k in range(2, LATENTS_PER_INCLUSION):
        shape[k] = latents[k] * _AMPLITUDES[k - 2]
    shape[2] += _MEAN_U


@jit_inline
def evaluate_series(shape: Array, x: np.float32, y: np.float32) -> tuple[np.float32, float]:
    """Return u(θ) toward the point (`x`, `y`), and its distance from the center of `shape`."""
    dx, dy = x - shape[0], y - shape[1]
    distance = math.sqrt(dx * dx + dy * dy + np.float32(1e-20))
    cos, sin = dx / distance, dy / distance
    cos_k, sin_k, u = cos, sin, shape[2]
    for k in range(1, HARMONIC_COUNT + 1):
        u += shape[2 + k] * cos_k + shape[2 + HARMONIC_COUNT + k] * sin_k
        cos_k, sin_k = cos_k * cos - sin_k * sin, sin_k * cos + cos_k * sin
    return u, distance


@lru_cache(maxsize=8)
def _get_vertex_basis(grid: int) -> tuple[Array, Array]:
    """Return a polygon's angles, (vertex,), and the terms of u at them, (term, vertex)."""
    # With `grid` vertices, the polygon is within 1/50 pixel of the curve.
    theta = np.linspace(0, 2 * np.pi, max(grid, 64), endpoint=False, dtype=np.float32)
    phases = np.outer(_ORDERS, theta)
    return theta, np.vstack([np.ones_like(theta), np.cos(phases), np.sin(phases)], dtype=np.float32)


@jit_compile
def _convert_to_radii(u: Array) -> Array:
    """Apply `compute_radius` to `u`, (inclusion, vertex), in place, as sigmoid(2u)."""
    for inclusion in range(len(u)):
        for vertex in range(u.shape[1]):
            doubled = np.float32(2) * u[inclusion, vertex]
            u[inclusion, vertex] = multiply_by_sigmoid(np.float32(1), doubled)
    return u


def _decode_samples(latents: Array) -> Array:
    """Return the shapes of `latents`: (sample, latent) -> (2 · sample, 19)."""
    latents = np.ascontiguousarray(latents, np.float32)
    return _decode_inclusions(latents.reshape(-1, LATENTS_PER_INCLUSION))


@jit_compile
def _decode_inclusions(latents: Array) -> Array:
    shapes = np.empty_like(latents)
    for inclusion in range(len(latents)):
        decode_inclusion(latents[inclusion], shapes[inclusion])
    return shapes


@jit_compile
def _evaluate_series_batch(shapes: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Return u and the distances, both (inclusion, point)."""
    u = np.empty((len(shapes), len(x)), np.float32)
    distance = np.empty_like(u)
    for i in range(len(shapes)):
        shape = shapes[i].copy()
        for point in range(len(x)):
            u[i, point], distance[i, point] = evaluate_series(shape, x[point], y[point])
    return u, distance
