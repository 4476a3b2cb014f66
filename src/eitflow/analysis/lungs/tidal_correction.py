"""A step's mean breath, imaged directly.

A flow's prior is not Gaussian, so it images a breath more sharply than it does that breath's
components. The correction replaces the part of each frame that is a multiple of the mean breath.
"""

from typing import NamedTuple, Self

import numpy as np

from eitflow.analysis.lungs.image_series import ImageSeries
from eitflow.analysis.lungs.reading_basis import ReadingBasis
from eitflow.runtime.arrays import Array, Indices


class TidalCorrection(NamedTuple):
    level: Array
    """(component,): the mean end-expiration."""
    direction: Array
    """(component,): maps a change of the coefficients to a multiple of the mean breath."""
    offsets: Array
    """(sample, mode): the direct image of the mean breath, minus that from its components."""

    @classmethod
    def from_breaths(cls, series: ImageSeries, basis: ReadingBasis, inspirations: Indices) -> Self:
        """Image the mean of `inspirations`, (breath, 2): each breath's start and peak frame."""
        level, peak = series.coefficients[inspirations].mean(axis=0)
        tidal, model = peak - level, series.model
        (frame,) = basis.synthesize_frames(tidal[None])
        # All steps use one noise bank, so similar breaths have similar errors.
        direct = model.sample_parameters(model.extract_features(frame))
        offsets = direct - np.tensordot(tidal, series.components, 1)
        return cls(level, tidal / (tidal @ tidal), offsets.astype(np.float32))

    def compute_offsets(self, changes: Array) -> Array:
        """Return the addend to the images of `changes`: (sample, ..., component) -> (..., mode)."""
        offsets: Array = np.einsum("s...,sm->s...m", changes @ self.direction, self.offsets)
        return offsets
