"""Priors with conductivity 2 inside the inclusions and 1 elsewhere.

Each pixel is then a Bernoulli variable, so one count per pixel gives all of its statistics.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from eitflow.eit.forward import compute_area_fractions
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.grid import get_disk_mask, to_image
from eitflow.runtime.arrays import Array, Indices


class BinaryPrior(ABC):
    """Implements `AbsolutePrior` from a level set and its coverage counts."""

    threshold = 1.5

    @abstractmethod
    def build_level_set(self, points: Array) -> Callable[[Array], Array]:
        """Return the map from latents (sample, latent) to levels (sample, point) at `points`.

        A level is positive inside an inclusion.
        """

    @abstractmethod
    def count_coverage(self, latents: Array, grid: int) -> tuple[Indices, Indices]:
        """Count the samples that cover each pixel of the disk, and the pixels of each sample."""

    def build_conductivity_map(self, mesh: ElectrodeMesh) -> Callable[[Array], Array]:
        compute_levels = self.build_level_set(mesh.nodes)
        return lambda latents: 1 + compute_area_fractions(compute_levels(latents), mesh.cells)

    def rasterize(self, latents: Array, grid: int) -> Array:
        masks = [self.count_coverage(sample[None], grid)[0] for sample in latents]
        return to_image(1.0 + np.stack(masks), grid)

    def compute_image_statistics(
        self, latents: Array, grid: int, threshold: float
    ) -> ImageStatistics:
        """Ignore `threshold`, as any value between 1 and 2 gives the same inclusions."""
        return build_binary_statistics(*self.count_coverage(latents, grid), grid)


def build_binary_statistics(
    sample_counts: Indices, pixel_counts: Indices, grid: int
) -> ImageStatistics:
    """Build the images from the coverage: `sample_counts` (pixel,) and `pixel_counts` (sample,)."""
    probability = to_image(sample_counts / len(pixel_counts), grid)
    maps = {
        "median": 1 + np.rint(probability),
        "mean": 1 + probability,
        "std": np.sqrt(probability * (1 - probability)),
        "inclusion_probability": probability,
    }
    return ImageStatistics(maps, pixel_counts / get_disk_mask(grid).sum())
