"""The color scale of each image of a result."""

from dataclasses import dataclass, replace
from math import ceil, floor, log10
from operator import attrgetter
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, Normalize
from matplotlib.image import AxesImage

from eitflow.io.plots.theme import (
    CONDUCTIVITY_COLORMAP,
    DIVERGING_COLORMAP,
    PROBABILITY_COLORMAP,
    UNCERTAINTY_COLORMAP,
)
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result

_ROUND_LIMITS = np.outer(10.0 ** np.arange(-9, 9), [1, 1.5, 2, 3, 4, 6, 8]).ravel()


@dataclass(frozen=True)
class ColorScale:
    field: str
    """The dotted attribute path of the image in a Result."""
    title: str
    colormap: Colormap
    low: float
    high: float
    tick_labels: tuple[str, ...] = ()
    """If given, the colorbar shows these, evenly spaced, instead of numbers."""
    step: float = 0.05
    """The limits are multiples of this, unless the image is a change in log conductivity."""

    def get_image(self, result: Result) -> Array:
        image: Array = attrgetter(self.field)(result)
        return image

    def draw_pixels(self, axes: Axes, pixels: Array, corners: Array) -> AxesImage:
        """Draw `pixels` between the lower left and upper right `corners`, (2, 2)."""
        (left, bottom), (right, top) = corners
        extent, norm = (left, right, bottom, top), Normalize(self.low, self.high)
        return axes.imshow(pixels, self.colormap, norm, interpolation="nearest", extent=extent)

    def expand_to(self, result: Result) -> Self:
        """Return the scale with its limits widened to round numbers that cover `result`."""
        image = self.get_image(result)
        if result.quantity == "log_change":  # may have any order of magnitude
            magnitude = max(self.high, np.nanmax(np.abs(image)) - 1e-6)
            high = float(_ROUND_LIMITS[np.searchsorted(_ROUND_LIMITS[:-1], magnitude)])
            return replace(self, low=-high if self.low else 0, high=high)
        low, high = (round(float(end(image)) / self.step, 3) for end in (np.nanmin, np.nanmax))
        low, high = floor(low) * self.step, ceil(high) * self.step
        return replace(self, low=min(self.low, low), high=max(self.high, high))


def create_frame_scales(result: Result) -> list[ColorScale]:
    """Return the scales of the median, inclusion probability and standard deviation of `result`."""
    probability = ColorScale(
        "inclusion_probability", "Inclusion probability", PROBABILITY_COLORMAP, 0, 1
    )
    std = ColorScale("std", "Standard deviation", UNCERTAINTY_COLORMAP, 0, 0.05)
    if result.quantity == "log_change":
        median = ColorScale("median", "Change in log conductivity", DIVERGING_COLORMAP, -0.02, 0.02)
        std = replace(std, high=0.01)
    elif result.quantity == "class":
        classes = ("resistive", "background", "conductive")
        median = ColorScale("median", "Median class", DIVERGING_COLORMAP, -1, 1, classes)
        std = replace(std, high=0.5)
    elif result.layout.unit:
        median, std = _create_absolute_scales(result, std)
    else:
        median = ColorScale("median", "Median conductivity", CONDUCTIVITY_COLORMAP, 1, 1.05)
    return [scale.expand_to(result) for scale in (median, probability, std)]


def _create_absolute_scales(result: Result, std: ColorScale) -> tuple[ColorScale, ColorScale]:
    """Span at least ±10% of the typical conductivity, so that a uniform body looks uniform."""
    typical = float(np.nanmedian(result.median))
    step = 10.0 ** floor(log10(typical / 10))
    low, high = floor(0.9 * typical / step) * step, ceil(1.1 * typical / step) * step
    title = "Median conductivity (S/m)"
    return (
        ColorScale("median", title, CONDUCTIVITY_COLORMAP, low, high, step=step),
        replace(std, title="Standard deviation (S/m)", high=step / 10, step=step / 10),
    )


def create_tidal_scales(results: list[Result]) -> list[ColorScale]:
    """Return scales with shared limits for the tidal images of `results` and their quantiles."""
    titles = {"image": "Tidal image", "low": "5% quantile", "high": "95% quantile"}
    scale = ColorScale("breath.tidal_image", "", DIVERGING_COLORMAP, -0.02, 0.02)
    for result in results:
        scale = scale.expand_to(result)
    return [replace(scale, field=f"breath.tidal_{key}", title=titles[key]) for key in titles]
