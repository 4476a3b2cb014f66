"""Draw axis-aligned slices of a 3D body, through its likeliest object."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.io.coordinates import compute_coordinates, get_image_dims, to_recipe_coordinates
from eitflow.io.plots.scales import ColorScale
from eitflow.io.plots.theme import MUTED_COLOR, TEXT_COLOR, WARNING_COLOR
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result

MIN_ELECTRODE_RANGE = 0.1
"""In radii: electrodes are shown within this distance of a slice, or within their half width."""


@dataclass(frozen=True)
class VolumeSlice:
    normal: str
    """The name of the axis that is constant."""
    index: int

    @property
    def axis_names(self) -> str:
        """The horizontal and the vertical axis."""
        return "xyz".replace(self.normal, "")

    def extract_pixels(self, volume: Array) -> Array:
        """Return this slice of `volume`, (z, y, x), with row 0 at the top and ascending columns."""
        pixels: Array = np.moveaxis(volume, "zyx".index(self.normal), 0)[self.index]
        return {"z": pixels, "y": pixels[::-1], "x": pixels[::-1, ::-1]}[self.normal]

    def format_position(self, result: Result) -> str:
        position = compute_coordinates(result)[self.normal][self.index]
        return f"{self.normal} = {position:.3g} {result.layout.unit or ''}".strip()


def select_slices(result: Result) -> list[VolumeSlice]:
    """Return the slices normal to z, y and x through the likeliest object, or else the middle."""
    voxels = np.argwhere(np.isfinite(result.median))
    target = voxels.mean(axis=0)
    if result.objects:
        centroid, coordinates = result.objects[0].centroid, compute_coordinates(result).items()
        target = [np.abs(values - centroid[name].median).argmin() for name, values in coordinates]
    nearest = voxels[np.square(voxels - target).sum(axis=1).argmin()]
    return [
        VolumeSlice(*pair) for pair in zip(get_image_dims(result), nearest.tolist(), strict=True)
    ]


def draw_slice(
    axes: Axes, result: Result, scale: ColorScale, plane: VolumeSlice, *, font_size: float = 8
) -> AxesImage:
    """Draw `plane` of the volume that `scale` selects, in the recipe's coordinates."""
    columns = ["xyz".index(name) for name in plane.axis_names]
    corners = to_recipe_coordinates(np.array([[-1.0] * 3, [1.0] * 3]), result.layout)[:, columns]
    image = scale.draw_pixels(axes, plane.extract_pixels(scale.get_image(result)), corners)
    _draw_electrodes(axes, result, plane, font_size)
    is_inside, coordinates = np.isfinite(result.median), compute_coordinates(result)
    margin = 0.08 * np.ptp(corners[:, 0])
    for name, direction in zip(plane.axis_names, "xy", strict=True):
        occupied = coordinates[name][np.nonzero(is_inside)["zyx".index(name)]]
        axes.set(**{f"{direction}lim": (occupied.min() - margin, occupied.max() + margin)})
    axes.set_xlabel(plane.axis_names[0], size=font_size, color=MUTED_COLOR, labelpad=1)
    axes.set_ylabel(plane.axis_names[1], size=font_size, color=MUTED_COLOR, labelpad=1)
    axes.set_title(plane.format_position(result), size=font_size, color=TEXT_COLOR, pad=2)
    axes.tick_params(labelsize=0.9 * font_size, length=2, pad=1, colors=MUTED_COLOR)
    axes.spines[:].set_visible(False)
    return image


def _draw_electrodes(axes: Axes, result: Result, plane: VolumeSlice, font_size: float) -> None:
    """Mark the electrodes near `plane`, and project every bad one onto it."""
    layout = result.layout
    if layout.positions is None:
        return
    level = get_pixel_axis(len(result.median))[plane.index] * (-1 if plane.normal == "y" else 1)
    distances = np.abs(layout.positions[:, "xyz".index(plane.normal)] - level)
    max_distance = max(MIN_ELECTRODE_RANGE, (layout.electrode_width or 0) / 2)
    columns = ["xyz".index(name) for name in plane.axis_names]
    points = to_recipe_coordinates(layout.positions, layout)[:, columns]
    for number, ((x, y), distance) in enumerate(zip(points, distances, strict=True), 1):
        if (is_bad := number in result.bad_electrodes) or distance <= max_distance:
            color = WARNING_COLOR if is_bad else TEXT_COLOR
            box = {"boxstyle": "round,pad=0.15", "facecolor": color, "linewidth": 0}
            label = axes.text(x, y, str(number), color="white", size=0.8 * font_size, bbox=box)
            label.set(ha="center", va="center")
