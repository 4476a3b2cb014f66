"""Draw the numbered electrodes of a 2D body."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from eitflow.eit.geometry.outline import Outline, Points, to_pairs, to_points
from eitflow.io.plots.theme import TEXT_COLOR, WARNING_COLOR
from eitflow.schemas.results import Layout, Result

MAX_LABEL_COUNT = 40
MAX_BOUNDARY_DISTANCE = 0.05
"""In radii: an electrode that is farther from every boundary is drawn as a dot."""
DEFAULT_WIDTH = 0.05

_ARC_OFFSETS = np.linspace(-0.5, 0.5, 5)


def draw_electrodes(
    axes: Axes, result: Result, boundaries: list[Outline], font_size: float
) -> None:
    """Draw each electrode beside the nearest of `boundaries`: the outline, then the holes."""
    arcs, normals = _compute_arcs(result.layout, boundaries)
    numbers, bad_electrodes = range(1, len(arcs) + 1), result.bad_electrodes
    colors = [WARNING_COLOR if number in bad_electrodes else TEXT_COLOR for number in numbers]
    segments = to_pairs(arcs + 0.04 * normals[:, None])
    axes.add_collection(LineCollection(list(segments), colors=colors, linewidths=0.35 * font_size))
    size = font_size if len(arcs) <= 16 else 0.8 * font_size
    # A hole's labels lie on the image, which may be dark.
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5} if len(boundaries) > 1 else None
    stride = -(-len(arcs) // MAX_LABEL_COUNT)
    for index, (x, y) in enumerate(to_pairs(arcs[:, 2] + 0.18 * normals)):
        if (is_bad := index + 1 in bad_electrodes) or index % stride == 0:
            label = axes.text(x, y, str(index + 1), color=colors[index], size=size, bbox=backing)
            label.set(ha="center", va="center")
        if is_bad:
            center = segments[index, 2]
            axes.plot(*center, "X", color=WARNING_COLOR, markersize=1.3 * font_size, mec="white")


def _compute_arcs(layout: Layout, boundaries: list[Outline]) -> tuple[Points, Points]:
    """Return points along each electrode, (electrode, 5), and the direction of its label."""
    if layout.positions is None:
        steps = np.arange(layout.electrodes) / layout.electrodes * (-1 if layout.clockwise else 1)
        middles = layout.first_electrode_deg / 360 + steps[:, None]
        arcs = boundaries[0].interpolate(middles + _ARC_OFFSETS / 2 / len(steps))
        return arcs, _compute_normals(arcs)
    centers, width = to_points(layout.positions), layout.electrode_width or DEFAULT_WIDTH
    arcs = centers[:, None] + DEFAULT_WIDTH * _ARC_OFFSETS
    normals, min_distances = (
        np.full(len(centers), 0.5j),
        np.full(len(centers), MAX_BOUNDARY_DISTANCE),
    )
    for index, boundary in enumerate(boundaries):
        distances, turns = boundary.project(centers)
        is_nearest = distances < min_distances
        min_distances[is_nearest] = distances[is_nearest]
        extent = min(width / boundary.length, 0.5)
        arcs[is_nearest] = boundary.interpolate(turns[is_nearest, None] + extent * _ARC_OFFSETS)
        # A hole may be too small for labels, so those of its electrodes are drawn in the body.
        normals[is_nearest] = _compute_normals(arcs[is_nearest]) * (0.6 if index else 1)
    return arcs, normals


def _compute_normals(arcs: Points) -> Points:
    chords = arcs[:, -1] - arcs[:, 0]
    normals: Points = -1j * chords / np.abs(chords)
    return normals
