"""Draw one image of a 2D body, with its outline, holes and numbered electrodes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.ndimage import distance_transform_edt

from eitflow.eit.geometry.outline import Outline, to_pairs, to_points
from eitflow.io.plots.electrodes import draw_electrodes
from eitflow.io.plots.scales import ColorScale
from eitflow.io.plots.theme import MUTED_COLOR, TEXT_COLOR
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result

AXIS_LIMIT = 1.27  # in body radii, with room for the electrode numbers

_UNIT_CIRCLE = Outline(np.exp(2j * np.pi * np.arange(256) / 256))


def draw_body(axes: Axes, result: Result, scale: ColorScale, *, font_size: float = 8) -> AxesImage:
    """Draw the image of `result` that `scale` selects on `axes`, and return its artist."""
    layout = result.layout
    corners = np.array([[-1.0, -1.0], [1.0, 1.0]])
    image = scale.draw_pixels(axes, extend_boundary(scale.get_image(result)), corners)
    outline = _UNIT_CIRCLE if layout.outline is None else Outline(to_points(layout.outline))
    holes = [Outline.from_points(to_points(hole)) for hole in layout.holes or ()]
    # Holes run clockwise, which excludes them under the nonzero winding rule.
    rings = [outline.vertices, *(hole.vertices[::-1] for hole in holes)]
    paths = [Path(to_pairs(np.append(ring, ring[0])), closed=True) for ring in rings]
    boundary = PathPatch(Path.make_compound_path(*paths), fill=False, ec=MUTED_COLOR, linewidth=0.8)
    image.set_clip_path(axes.add_patch(boundary))
    draw_electrodes(axes, result, [outline, *holes], font_size)
    if layout.sides:
        _label_sides(axes, layout.sides, font_size)
    axes.set(xlim=(-AXIS_LIMIT, AXIS_LIMIT), ylim=(-AXIS_LIMIT, AXIS_LIMIT))
    axes.set_axis_off()
    return image


def draw_colorbar(
    axes: Axes, image: AxesImage, scale: ColorScale, *, vertical: bool = False
) -> None:
    """Fill `axes` with the colorbar of `image`, with the tick labels of `scale`."""
    orientation = "vertical" if vertical else "horizontal"
    colorbar = axes.figure.colorbar(image, cax=axes, orientation=orientation)
    if scale.tick_labels:
        colorbar.set_ticks(np.linspace(scale.low, scale.high, len(scale.tick_labels)).tolist())
        colorbar.set_ticklabels(scale.tick_labels)
    axes.spines[:].set_visible(False)
    axes.tick_params(labelsize=8, length=2, colors=MUTED_COLOR)


def extend_boundary(image: Array) -> Array:
    """Fill each NaN pixel of `image` from the nearest finite one, for a smooth clipped edge."""
    nearest = distance_transform_edt(np.isnan(image), return_distances=False, return_indices=True)
    extended: Array = image[tuple(nearest)]
    return extended


def _label_sides(axes: Axes, sides: dict[str, str], font_size: float) -> None:
    for side, x in (("left", -1.1), ("right", 1.1)):
        letter, size = sides[side][0].upper(), 1.5 * font_size
        axes.text(x, 0.95, letter, color=TEXT_COLOR, size=size, weight="bold", ha="center")
    for side, y in (("top", 1.13), ("bottom", -1.15)):
        size = 1.1 * font_size
        axes.text(0, y, sides[side], color=MUTED_COLOR, size=size, ha="center", va="center")
