"""The benchmark's priors, by name."""

from collections.abc import Callable
from typing import Protocol

from eitflow.eit.absolute.fields import LevelSetPrior, LogNormalPrior
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.absolute.star import StarPrior
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.runtime.arrays import Array


class AbsolutePrior(Protocol):
    """A map from a standard normal latent vector to a conductivity on the unit disk."""

    dimension: int
    threshold: float
    """The conductivity above which a pixel is an inclusion, unless a request overrides it."""

    def build_conductivity_map(self, mesh: ElectrodeMesh) -> Callable[[Array], Array]:
        """Return the map from latents (sample, latent) to conductivity (sample, cell) on `mesh`."""

    def rasterize(self, latents: Array, grid: int) -> Array:
        """Return the conductivity images of `latents`: (sample, latent) -> (sample, grid, grid)."""

    def compute_image_statistics(
        self, latents: Array, grid: int, threshold: float
    ) -> ImageStatistics:
        """Reduce the images of `latents` (sample, latent), with inclusions above `threshold`."""


PRIORS: dict[PriorName, AbsolutePrior] = {
    "star": StarPrior(),
    "lognormal": LogNormalPrior(),
    "levelset": LevelSetPrior(),
}
