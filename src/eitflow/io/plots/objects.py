"""Mark the objects of a result on an image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from eitflow.io.coordinates import to_image_coordinates
from eitflow.io.plots.slices import VolumeSlice
from eitflow.io.plots.theme import TEXT_COLOR
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result


def create_object_marks(axes: Axes) -> Line2D:
    """Add an empty line to `axes`, for the points of `trace_objects`."""
    outline = withStroke(linewidth=2.2, foreground="white")
    return axes.plot([], [], color=TEXT_COLOR, linewidth=1, path_effects=[outline])[0]


def trace_objects(result: Result, plane: VolumeSlice | None) -> Array:
    """Return a cross over each centroid's 90% intervals, as a line with NaN breaks: (2, point).

    In 3D the objects are projected onto `plane`.
    """
    first, second = tuple(plane.axis_names if plane else "xy")
    vertices = []
    for item in result.objects or ():
        x, y = item.centroid[first], item.centroid[second]
        vertices += [(x.low, y.median), (x.high, y.median), (np.nan, np.nan)]
        vertices += [(x.median, y.low), (x.median, y.high), (np.nan, np.nan)]
    points = np.reshape(vertices, (-1, 2))
    return (points if plane else to_image_coordinates(points, result.layout)).T
