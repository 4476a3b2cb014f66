"""The tank prior: up to four disjoint objects in the unit disk, each conductive or resistive.

Points are complex numbers, and every outline is a polygon.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile

Polygons = NDArray[np.complex64]
OutlineSampler = Callable[[int, Generator], Polygons]
"""Maps a count to outlines of any size and position, (count, vertex)."""

OBJECT_COUNT_PROBABILITIES = (0.04, 0.24, 0.34, 0.26, 0.12)
RADIUS_RANGE = (0.08, 0.45)
"""The radius of the circle with the object's area."""
LOG_CONTRAST_RANGE = (1.0, 6.0)
CLEARANCE = 0.04
"""The minimum distance between objects."""
EXTENT_RANGE = (0.82, 1.0)
"""The radius that contains all objects of a sample. Few objects touch the wall."""

_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False, dtype=np.float32)
_MAX_PLACEMENT_ATTEMPTS = 12
_BAND_WIDTH = 0.15  # exceeds any mesh spacing, so that the level set is exact on every cut element


@dataclass(frozen=True)
class TankPriorSamples:
    outlines: Polygons
    """(sample, object, vertex)"""
    log_contrasts: Array
    """(sample, object), zero for absent objects."""

    def compute_levels(self, points: Array) -> tuple[Array, Array]:
        """Return the signed distance to the nearest object (positive inside) and its log contrast.

        `points` is (point, 2), and both results are (sample, point).
        """
        x, y = np.ascontiguousarray(points.T, np.float32)
        return _compute_levels(self.outlines, self.log_contrasts, x, y)

    def classify_points(self, points: Array) -> Array:
        """Map `points`, (point, 2), to (sample, point): −1 resistive, 0 outside, 1 conductive."""
        depths, log_contrasts = self.compute_levels(points)
        classes: Array = np.sign(log_contrasts) * (depths > 0)
        return classes


def sample_prior_outlines(count: int, rng: Generator) -> Polygons:
    """Sample `count` circles, polygons and lobed shapes; some are notched, stretched or bent."""
    family = rng.choice(3, count, p=[0.35, 0.4, 0.25])
    radii = np.ones((count, len(_ANGLES)), np.float32)
    radii[family == 1] = _sample_polygon_radii(np.sum(family == 1), rng)
    radii[family == 2] = _sample_lobed_radii(np.sum(family == 2), rng)
    notched = rng.random(count) < 0.12
    radii[notched] *= _sample_notch_factors(notched.sum(), rng)
    stretched, bent = rng.random((count, 1)) < [[[0.45]], [[0.15]]]
    aspect = np.where(stretched, rng.uniform(1 + 0.6 * bent, 2.2 + 1.6 * bent), 1)
    x, y = radii * np.cos(_ANGLES), radii * np.sin(_ANGLES) / aspect
    sag = bent * rng.uniform(0.3, 1, (count, 1)) * x**2 / np.abs(x).max(axis=1, keepdims=True)
    outlines: Polygons = (x + 1j * (y + sag)).astype(np.complex64)
    return outlines


def sample_prior(
    count: int, rng: Generator, sample_outlines: OutlineSampler = sample_prior_outlines
) -> TankPriorSamples:
    """Sample `count` arrangements of objects, with shapes from `sample_outlines`."""
    shape = (count, len(OBJECT_COUNT_PROBABILITIES) - 1)
    object_counts = rng.choice(shape[1] + 1, (count, 1), p=OBJECT_COUNT_PROBABILITIES)
    present = np.arange(shape[1]) < object_counts
    objects = _scale_and_rotate(sample_outlines(present.sum(), rng), rng)
    outlines = np.zeros((*shape, objects.shape[1]), np.complex64)
    outlines[present] = objects
    magnitudes = rng.uniform(*LOG_CONTRAST_RANGE, shape)
    log_contrasts = (present * rng.choice([-1, 1], shape) * magnitudes).astype(np.float32)
    _translate_objects(outlines, log_contrasts, rng)
    return TankPriorSamples(outlines, log_contrasts)


def _sample_polygon_radii(count: Indices, rng: Generator) -> Array:
    sides = rng.choice([3, 4, 5, 6], (count, 1), p=[0.32, 0.42, 0.16, 0.1])
    roughness = 0.2 * (rng.random((count, 1)) < 0.5)
    normals = 2 * np.pi * (np.arange(6) + roughness * rng.uniform(-1, 1, (count, 6))) / sides
    distances = 1 + roughness * rng.uniform(-1, 1, (count, 6))
    distances[np.arange(6) >= sides] = np.inf
    inverse_radii = np.cos(_ANGLES - normals[..., None].astype(np.float32)) / distances[..., None]
    radii: Array = 1 / inverse_radii.max(axis=1)
    return radii


def _sample_lobed_radii(count: Indices, rng: Generator) -> Array:
    """Sample either one strong harmonic, as in a star, or a mixture of weak ones."""
    orders = np.arange(2, 7)
    basis = np.concatenate([np.cos(np.outer(orders, _ANGLES)), np.sin(np.outer(orders, _ANGLES))])
    star = np.eye(len(basis))[rng.integers(4, size=count)] * rng.uniform(0.15, 0.6, (count, 1))
    blob = 0.4 * rng.standard_normal((count, len(basis))) / np.tile(orders, 2)
    radii: Array = np.exp(np.where(rng.random((count, 1)) < 0.4, star, blob) @ basis)
    return radii


def _sample_notch_factors(count: Indices, rng: Generator) -> Array:
    notches = rng.uniform([0, 0.4, 0.4], [2 * np.pi, 1.2, 0.9], (count, 3))
    center_angles, half_widths, depths = notches.T[..., None]
    offsets = np.abs((_ANGLES - center_angles) % (2 * np.pi) - np.pi)
    factors: Array = 1 - depths * np.clip(1.5 * (1 - offsets / half_widths), 0, 1)
    return factors


def _scale_and_rotate(outlines: Polygons, rng: Generator) -> Polygons:
    outlines = outlines - outlines.mean(axis=1, keepdims=True)
    areas = np.abs((outlines.conj() * np.roll(outlines, -1, axis=1)).imag.sum(axis=1)) / 2
    scales = rng.uniform(*RADIUS_RANGE, len(areas)) / np.sqrt(areas / np.pi)
    rotated: Polygons = outlines * (scales * np.exp(2j * np.pi * rng.random(len(areas))))[:, None]
    return rotated


@jit_compile
def _translate_objects(outlines: Polygons, log_contrasts: Array, rng: Generator) -> None:
    """Move each object to a free position by rejection sampling, or drop it if none is found."""
    for sample in range(len(outlines)):
        extent = rng.uniform(*EXTENT_RANGE)
        for index in np.flatnonzero(log_contrasts[sample]):
            outline = outlines[sample, index]
            earlier = outlines[sample][:index][log_contrasts[sample, :index] != 0]
            max_offset = extent - np.abs(outline).min()
            for _ in range(_MAX_PLACEMENT_ATTEMPTS):
                center = max_offset * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
                if _is_collision_free(outline + np.complex64(center), earlier, extent):
                    outline += np.complex64(center)
                    break
            else:
                log_contrasts[sample, index] = 0


@jit_compile
def _is_collision_free(outline: Polygons, others: Polygons, extent: float) -> bool:
    if (outline.real**2 + outline.imag**2).max() > extent**2:
        return False
    for other in others:
        if max(_compute_overlap(outline, other), _compute_overlap(other, outline)) > -CLEARANCE:
            break
    else:
        return True
    return False


@jit_compile
def _compute_overlap(outline: Polygons, other: Polygons) -> float:
    return float(_compute_signed_distances(outline, other.real.copy(), other.imag.copy()).max())


@jit_compile
def _compute_levels(
    outlines: Polygons, log_contrasts: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    levels = np.full((len(outlines), len(x)), -_BAND_WIDTH, np.float32)
    nearest_contrasts = np.zeros_like(levels)
    for sample in range(len(outlines)):
        for index in np.flatnonzero(log_contrasts[sample]):
            outline = outlines[sample, index]
            center = outline.mean()
            radius = np.abs(outline - center).max() + _BAND_WIDTH
            near = np.flatnonzero((x - center.real) ** 2 + (y - center.imag) ** 2 < radius**2)
            depths = _compute_signed_distances(outline, x[near], y[near])
            for near_index, point in enumerate(near):
                if depths[near_index] > levels[sample, point]:
                    levels[sample, point] = depths[near_index]
                    nearest_contrasts[sample, point] = log_contrasts[sample, index]
    return levels, nearest_contrasts


@jit_compile
def _compute_signed_distances(outline: Polygons, x: Array, y: Array) -> Array:
    """Return the distance from each point (`x`, `y`) to `outline`, negative outside it."""
    squares = np.full(len(x), np.inf, np.float32)
    signs = np.full(len(x), -1, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for vertex in range(len(outline)):
        start, end = outline[vertex - 1], outline[vertex]
        dx, dy = end.real - start.real, end.imag - start.imag
        for point in range(len(x)):
            px, py = x[point] - start.real, y[point] - start.imag
            along = min(max((px * dx + py * dy) / (dx * dx + dy * dy), zero), one)
            ox, oy = px - along * dx, py - along * dy
            squares[point] = min(squares[point], ox * ox + oy * oy)
            spans = (start.imag > y[point]) != (end.imag > y[point])
            crosses = spans & ((px * dy < py * dx) == (dy > 0))
            signs[point] *= -one if crosses else one
    distances: Array = signs * np.sqrt(squares)
    return distances
