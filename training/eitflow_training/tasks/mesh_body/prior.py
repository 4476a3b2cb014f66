"""The body prior in any dimension: ellipsoids and smooth fields at arbitrary points."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from eitflow.eit.body.spec import Bounds, Objects, Prior
from eitflow.eit.geometry.facets import CellFacets
from eitflow.eit.geometry.grid import build_grid
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.body.prior import (
    BodyPriorSamples,
    ObjectCenterSampler,
    compute_ramp,
    sample_signs,
    sample_strengths,
)
from eitflow_training.tasks.difference.distributions import sample_log_uniform, sample_uniform

_BACKGROUND_LENGTHS = (0.2, 1.0)
_MAX_LOG_ELONGATION = 0.3
_WAVE_COUNT = 192
_WAVENUMBER_RANGE = (0.3, 20)
_CANDIDATE_GRID_SIZES = {2: 96, 3: 40}


@dataclass(frozen=True)
class MeshPriorSamples(BodyPriorSamples):
    """All samples share one reference, so `reference` is (1, point)."""

    first_centers: Array
    """(sample, dimension): the center of each sample's first object, or NaN if it has none."""


def create_center_sampler(mesh: ElectrodeMesh) -> ObjectCenterSampler:
    """Create a sampler of object centers, which are uniform in the interior of `mesh`."""
    candidates = build_grid(mesh, _CANDIDATE_GRID_SIZES[mesh.dimension]).points
    facets = mesh.nodes[CellFacets.from_cells(mesh.cells).boundary]
    depths, _ = KDTree(facets.mean(axis=1)).query(candidates)
    return ObjectCenterSampler(candidates.astype(np.float32), depths)


class MeshPriorSampler:
    """One random state gives the same bodies at any `points`, (point, dimension).

    An object's edge is a ramp of width `spacings`, (point,), which averages it over a cell.
    """

    def __init__(
        self, prior: Prior, centers: ObjectCenterSampler, points: Array, spacings: Array
    ) -> None:
        self._prior, self._centers, self._dimension = prior, centers, points.shape[1]
        self._spacings = spacings.astype(np.float32)
        affine = np.column_stack([points, np.ones(len(points))]).T.astype(np.float32)
        self._monomials = (affine[:, None] * affine).reshape(-1, len(points))
        rng = np.random.default_rng(0)
        directions = rng.standard_normal((_WAVE_COUNT, self._dimension))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        self._wavenumbers = np.geomspace(*_WAVENUMBER_RANGE, _WAVE_COUNT, dtype=np.float32)
        phases = self._wavenumbers[:, None] * directions @ points.T
        phases += rng.uniform(0, 2 * np.pi, (_WAVE_COUNT, 1))
        self._waves = np.sqrt(np.float32(2)) * np.cos(phases.astype(np.float32))

    def __call__(self, count: int, rng: Generator) -> MeshPriorSamples:
        prior = self._prior
        reference = self._sample_field(1, _BACKGROUND_LENGTHS, rng)
        reference *= rng.uniform(0, prior.background)
        change = np.zeros((count, len(self._spacings)), np.float32)
        centers = np.full((count, self._dimension), np.nan)
        if field := prior.field:
            pattern = self._sample_field(count, field.lengths, rng)
            change += pattern * sample_strengths(field, count, rng)
        if objects := prior.objects:
            pattern, first_centers = self._sample_objects(objects, count, rng)
            strengths = sample_strengths(objects, count, rng)
            change += pattern * strengths
            centers = np.where(strengths != 0, first_centers, centers)
        amplitudes = sample_log_uniform(rng, prior.amplitudes, count)
        return MeshPriorSamples(reference, change, amplitudes, centers)

    def _sample_field(self, count: int, length_range: Bounds, rng: Generator) -> Array:
        """Sample Gaussian fields of unit variance, with correlation lengths in `length_range`."""
        k, lengths = self._wavenumbers, sample_log_uniform(rng, length_range, count)
        # The first factor undoes the log-uniform density of the wavenumbers.
        spectra = k ** (self._dimension / 2) * (1 + (k * lengths) ** 2 / 6) ** -2
        spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
        field: Array = (spectra * rng.standard_normal(spectra.shape, np.float32)) @ self._waves
        return field

    def _sample_objects(self, objects: Objects, count: int, rng: Generator) -> tuple[Array, Array]:
        """Return the contrasts, (sample, point), and the first object's centers."""
        change, first_centers = self._sample_ellipsoids(objects, count, rng)
        last_indices = rng.integers(objects.most, size=count)
        for index in range(1, objects.most):
            rows = np.flatnonzero(index <= last_indices)
            masks, _ = self._sample_ellipsoids(objects, len(rows), rng)
            contrasts = sample_signs(rng, len(rows)) * sample_uniform(rng, (0.5, 1), len(rows))
            change[rows] += masks * (contrasts - change[rows])
        return change, first_centers

    def _sample_ellipsoids(
        self, objects: Objects, count: int, rng: Generator
    ) -> tuple[Array, Array]:
        """Return soft masks, (sample, point), and their centers, (sample, dimension)."""
        radii, d = sample_uniform(rng, objects.radii, count), self._dimension
        centers = self._centers(radii, rng)
        elongations = rng.uniform(-_MAX_LOG_ELONGATION, _MAX_LOG_ELONGATION, (count, d, 1))
        elongations -= elongations.mean(axis=1, keepdims=True)
        axes = np.exp(elongations) * np.linalg.qr(rng.standard_normal((count, d, d))).Q
        affine_maps = np.concatenate([axes, -axes @ centers[..., None]], axis=2)
        quadrics = (affine_maps.mT @ affine_maps).reshape(count, (d + 1) ** 2).astype(np.float32)
        distances = np.sqrt(np.abs(quadrics @ self._monomials))
        return compute_ramp(radii - distances, self._spacings), centers
