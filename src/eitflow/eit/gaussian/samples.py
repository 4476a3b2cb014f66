"""Posterior samples on the coarse grid on which objects and areas are measured."""

from typing import NamedTuple, Self

import numpy as np

from eitflow.eit.imaging.objects import OBJECT_SAMPLE_COUNT
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile


class Deviations(NamedTuple):
    """The differences of images from their mean, at scale 1."""

    values: Array
    """(point, sample), less each sample's uniform offset, which is not an object."""
    typical_sd: float
    """Of a point, with those offsets."""

    @classmethod
    def from_images(cls, images: Array) -> Self:
        """`images` is (sample, point)."""
        deviations = images - images.mean(axis=0)
        values = (deviations - deviations.mean(axis=1, keepdims=True)).T
        return cls(np.ascontiguousarray(values, np.float32), float(deviations.std()))


class CoarseSamples(NamedTuple):
    mean: Array
    """(point,)"""
    deviations: Deviations
    scale: float = 1.0

    def evaluate_points(self, points: Indices) -> Array:
        """Return the leading samples at the indices `points`: (point, sample)."""
        values: Array = self.deviations.values[points, :OBJECT_SAMPLE_COUNT]
        values *= self.scale
        values += self.mean[points, None]
        return values

    def measure_areas(self, threshold: float) -> Array:
        """Return the fraction of each sample whose magnitude exceeds `threshold`: (sample,)."""
        scale, limit = np.float32(self.scale), np.float32(threshold)
        return _count_inclusions(self.mean, self.deviations.values, scale, limit) / len(self.mean)


@jit_compile
def _count_inclusions(
    mean: Array, deviations: Array, scale: np.float32, threshold: np.float32
) -> Array:
    counts = np.zeros(deviations.shape[1], np.float32)
    for point in range(len(mean)):
        row, center = deviations[point], mean[point]
        for sample in range(len(counts)):
            counts[sample] += np.float32(abs(center + scale * row[sample]) > threshold)
    return counts
