"""The body prior: the log conductivity of a reference and its change, at arbitrary points."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.spec import Bounds, Objects, Organ, Part, Prior
from eitflow.eit.geometry.outline import Outline, Points, to_points
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.difference.distributions import sample_log_uniform, sample_uniform

EDGE_WIDTH = 0.06
"""The width of the transition at an object's boundary."""
ORGAN_EDGE_WIDTH_RANGE = (0.05, 0.35)
"""Wider for an organ, whose boundary slopes through the slab that carries the current."""
WALL_THICKNESS_RANGE = (0.03, 0.15)
"""The minimum depth of an organ below the outline."""
ASPECT_RATIO_RANGE = (1.0, 2.5)
SPREADING_DEPTH = 0.15
"""The depth beyond which current spreads out of the electrode plane."""

_WAVENUMBER_COUNT = 14
_SMOOTH_LENGTHS, _PATCHY_LENGTHS = (0.4, 1.2), (0.2, 1.0)
_CENTER_CANDIDATE_COUNT = 32


@dataclass(frozen=True)
class BodyPriorSamples:
    reference: Array
    """(sample, point)"""
    change: Array
    """(sample, point), divided by the amplitude."""
    amplitudes: Array
    """(sample, 1)"""


@dataclass(frozen=True)
class ObjectCenterSampler:
    candidates: NDArray[np.inexact]
    """(candidate, coordinate), where a coordinate may be complex."""
    depths: Array
    """(candidate,): the distance to the boundary, which is negative outside the body."""

    def __call__(self, radii: Array, rng: Generator) -> Array:
        """Take the first random candidate that is 0.8 `radii` deep, or else the deepest one."""
        indices = rng.integers(len(self.candidates), size=(len(radii), _CENTER_CANDIDATE_COUNT))
        depths = np.minimum(self.depths[indices], 0.8 * radii)
        centers: Array = self.candidates[indices[np.arange(len(radii)), depths.argmax(axis=1)]]
        return centers


class BodyPriorSampler:
    """Samples the prior at fixed `points`. One random state gives the same bodies at any points."""

    def __init__(self, prior: Prior, geometry: BodyGeometry, points: Points) -> None:
        self._prior = prior
        self._points = points.astype(np.complex64)
        self._depths = np.maximum(geometry.outline.compute_signed_distances(points), 0).astype(
            np.float32
        )
        self._organ_depths = [
            [
                Outline.from_points(geometry.normalize_points(part))
                .compute_signed_distances(points)
                .astype(np.float32)
                for part in organ.outlines
            ]
            for organ in prior.organs.values()
        ]
        # Cosines on a square larger than the image, so that fields have a slope at its edges.
        k = np.pi / 2.6 * np.arange(_WAVENUMBER_COUNT)
        cos_x, cos_y = (np.cos(np.outer(k, x + 1.3)) for x in (points.real, points.imag))
        self._basis = (cos_x[:, None] * cos_y).reshape(len(k) ** 2, -1).astype(np.float32)
        self._squared_wavenumbers = np.add.outer(k**2, k**2).ravel().astype(np.float32)
        self._mean_squares = np.outer(*[np.where(k, 0.5, 1)] * 2).ravel().astype(np.float32)
        candidates = to_points(np.random.default_rng(0).uniform(-1, 1, (4096, 2)))
        self._sample_centers = ObjectCenterSampler(
            candidates.astype(np.complex64)[:, None],
            geometry.outline.compute_signed_distances(candidates),
        )

    def __call__(self, count: int, rng: Generator) -> BodyPriorSamples:
        prior = self._prior
        reference = self._sample_field(count, _PATCHY_LENGTHS, rng)
        reference *= sample_uniform(rng, (0, prior.background), count)
        # A third of the bodies have no out-of-plane spreading, like phantoms and 2D simulations.
        exponents = np.maximum(sample_uniform(rng, (-0.5, 1), count), 0) * prior.spreading
        reference += exponents * np.log1p(self._depths / SPREADING_DEPTH)
        change = np.zeros_like(reference)
        for organ, depths in zip(prior.organs.values(), self._organ_depths, strict=True):
            masks = self._sample_organ_masks(organ, depths, count, rng)
            reference += sum(masks) * np.log(sample_log_uniform(rng, organ.conductivities, count))
            pattern = self._sample_organ_change(organ, masks, rng)
            change += pattern * sample_strengths(organ, count, rng)
        if field := prior.field:
            pattern = self._sample_field(count, field.lengths, rng)
            change += pattern * sample_strengths(field, count, rng)
        if objects := prior.objects:
            pattern = self._sample_objects(objects, count, rng)
            change += pattern * sample_strengths(objects, count, rng)
        return BodyPriorSamples(reference, change, sample_log_uniform(rng, prior.amplitudes, count))

    def _sample_field(self, count: int, length_range: Bounds, rng: Generator) -> Array:
        """Sample Gaussian fields of unit variance, with correlation lengths in `length_range`."""
        lengths = sample_log_uniform(rng, length_range, count)
        spectra = (1 + self._squared_wavenumbers * lengths**2 / 6) ** -2
        spectra /= np.sqrt(spectra**2 @ self._mean_squares)[:, None]
        field: Array = (spectra * rng.standard_normal(spectra.shape, np.float32)) @ self._basis
        return field

    def _sample_organ_masks(
        self, organ: Organ, depths: list[Array], count: int, rng: Generator
    ) -> list[Array]:
        """Return one soft mask, (sample, point), for each of the organ's perturbed outlines."""
        interior = compute_ramp(self._depths - sample_uniform(rng, WALL_THICKNESS_RANGE, count))
        shared = self._sample_field(count, _SMOOTH_LENGTHS, rng)
        offsets = [shared + self._sample_field(count, _PATCHY_LENGTHS, rng) for _ in depths]
        sds = organ.variation * sample_uniform(rng, (0.4, 1), count)
        edge_widths = sample_log_uniform(rng, ORGAN_EDGE_WIDTH_RANGE, count)
        return [
            np.minimum(compute_ramp(depth + sds * offset, edge_widths), interior)
            for depth, offset in zip(depths, offsets, strict=True)
        ]

    def _sample_organ_change(self, organ: Organ, masks: list[Array], rng: Generator) -> Array:
        """Sample a heterogeneous change within `masks`, of which a region may be inactive."""
        count = len(masks[0])
        log_sd = sample_uniform(rng, (0, organ.unevenness), count)
        weights = np.exp(log_sd / 2 * rng.standard_normal((len(masks), count, 1), np.float32))
        # The inactive region is either one whole outline, or a patch across all outlines.
        has_inactive, is_whole = rng.random((2, count, 1)) < [[[organ.silent_share]], [[0.3]]]
        chosen = np.arange(len(masks))[:, None, None] == rng.integers(len(masks), size=(count, 1))
        attenuation = sample_uniform(rng, (0, 0.4), count)
        weights *= np.where(has_inactive & is_whole & chosen, attenuation, 1)
        offsets = np.where(has_inactive & ~is_whole, sample_uniform(rng, (0, 1), count), 10)
        active = compute_ramp(0.1 * (self._sample_field(count, _SMOOTH_LENGTHS, rng) + offsets))
        patches = np.exp(log_sd * (self._sample_field(count, _PATCHY_LENGTHS, rng) - log_sd))
        change: Array = sum(map(np.multiply, weights, masks)) * patches * active
        return change

    def _sample_objects(self, objects: Objects, count: int, rng: Generator) -> Array:
        change = np.zeros((count, len(self._points)), np.float32)
        last_indices = rng.integers(objects.most, size=(count, 1))
        for index in range(objects.most):
            radii = sample_uniform(rng, objects.radii, count)
            aspects = sample_log_uniform(rng, ASPECT_RATIO_RANGE, count)
            rotations = np.exp(2j * np.pi * rng.random((count, 1))).astype(np.complex64)
            offsets = (self._points - self._sample_centers(radii, rng)) * rotations
            distances = np.sqrt(offsets.real**2 / aspects + offsets.imag**2 * aspects)
            contrasts = (
                sample_signs(rng, count) * sample_uniform(rng, (0.5, 1), count) if index else 1
            )
            mask = (index <= last_indices) * compute_ramp(radii - distances)
            change += mask * (contrasts - change)
        return change


def compute_ramp(depths: Array, widths: Array | float = EDGE_WIDTH) -> Array:
    return np.clip(0.5 + depths / widths, 0, 1)


def sample_strengths(part: Part, count: int, rng: Generator) -> Array:
    signs = (rng.random((count, 1)) < part.share) * sample_signs(rng, count)
    strengths: Array = signs * sample_log_uniform(rng, part.strengths, count)
    return strengths


def sample_signs(rng: Generator, count: int) -> Array:
    return np.sign(sample_uniform(rng, (-1, 1), count))
