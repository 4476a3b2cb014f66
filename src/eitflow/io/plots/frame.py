"""Plot one frame's result, as a figure or as successive images of an animation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from numpy.typing import NDArray

from eitflow.io.plots.body import draw_body, draw_colorbar, extend_boundary
from eitflow.io.plots.objects import create_object_marks, trace_objects
from eitflow.io.plots.page import (
    LINE_HEIGHT,
    PAGE_WIDTH,
    add_axes,
    add_heading,
    add_reference_label,
    add_text,
    wrap_warnings,
)
from eitflow.io.plots.scales import ColorScale, create_frame_scales
from eitflow.io.plots.slices import VolumeSlice, draw_slice, select_slices
from eitflow.io.plots.theme import MUTED_COLOR, WARNING_COLOR
from eitflow.schemas.results import Result

PANELS_TOP, PANEL_SIZE, SLICE_ROW_HEIGHT, FOOTER_HEIGHT = 0.78, 3.14, 2.6, 0.88  # inches
MAX_LISTED_OBJECTS = 4


def plot_frame(result: Result, title: str = "") -> Figure:
    """Plot the median, inclusion probability, standard deviation and warnings of `result`.

    A volume is shown in three slices through its likeliest object.
    """
    line_count = len(_format_warnings(result))
    return FrameRenderer(result, title, warning_line_count=line_count, dpi=150).figure


class FrameRenderer:
    """A figure of one frame that can be redrawn quickly for other frames, by blitting."""

    def __init__(self, result: Result, title: str, *, warning_line_count: int, dpi: int) -> None:
        self._title, self._warning_line_count = title, warning_line_count
        self._scales, self._planes = create_frame_scales(result), _select_planes(result)
        panels_height = SLICE_ROW_HEIGHT * len(self._planes) if self._planes[0] else PANEL_SIZE
        self._footer_top = PANELS_TOP + panels_height
        self._object_line_count = 0 if result.objects is None else MAX_LISTED_OBJECTS
        line_count = self._object_line_count + warning_line_count
        height = self._footer_top + FOOTER_HEIGHT + LINE_HEIGHT * line_count
        self.figure = Figure((PAGE_WIDTH, height), dpi, facecolor="white")
        self._canvas: Any = FigureCanvasAgg(self.figure)
        self._create_artists(result)
        self._update_artists(result, "")

    def _create_artists(self, result: Result) -> None:
        figure, footer_top = self.figure, self._footer_top
        figure.clear()
        self._background: Any = None
        self._bad_electrodes = result.bad_electrodes
        self._panels: list[tuple[AxesImage, ColorScale, VolumeSlice | None]] = []
        for column, scale in enumerate(self._scales):
            left = 0.15 + 3.28 * column
            for row, plane in enumerate(self._planes):
                image = _draw_panel(figure, left, row, result, scale, plane)
                self._panels.append((image, scale, plane))
            draw_colorbar(add_axes(figure, left + 0.47, footer_top + 0.06, 2.2, 0.1), image, scale)
            add_text(figure, left + 1.57, 0.58, scale.title, ha="center", size=10.5)
        self._marks = [
            create_object_marks(panel[0].axes) for panel in self._panels[: len(self._planes)]
        ]
        add_heading(figure, result, self._title)
        self._reference = add_reference_label(figure, "")
        self._caption = add_text(
            figure, PAGE_WIDTH - 0.3, 0.2, "", MUTED_COLOR, ha="right", size=9.5
        )
        self._metrics = add_text(figure, 0.3, footer_top + 0.53, "", size=9)
        self._objects = add_text(figure, 0.3, footer_top + 0.76, "", size=8.5)
        warnings_top = footer_top + 0.76 + LINE_HEIGHT * self._object_line_count
        self._warnings = add_text(figure, 0.3, warnings_top, "", WARNING_COLOR, size=8.5)

    def render_frame(self, result: Result, caption: str) -> NDArray[np.uint8]:
        """Draw `result` and `caption` over the cached background: (row, column, RGBA) pixels."""
        scales, planes = [scale.expand_to(result) for scale in self._scales], _select_planes(result)
        if (scales, planes, result.bad_electrodes) != (
            self._scales,
            self._planes,
            self._bad_electrodes,
        ):
            self._scales, self._planes = scales, planes
            self._create_artists(result)
        self._update_artists(result, caption)
        images = [image for image, _, _ in self._panels]
        overlays: list[Artist] = [artist for image in images for artist in image.axes.lines]
        if result.layout.holes or self._planes[0]:  # their electrodes lie on top of the images
            overlays += [
                a for image in images for a in (*image.axes.collections, *image.axes.texts)
            ]
        texts = [self._reference, self._caption, self._metrics, self._objects, self._warnings]
        animated_artists = [*images, *overlays, *texts]
        if self._background is None:
            for artist in animated_artists:
                artist.set_visible(False)
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._canvas.restore_region(self._background)
        for artist in animated_artists:
            artist.set_visible(True)
            self.figure.draw_artist(artist)
        return np.asarray(self._canvas.buffer_rgba())

    def _update_artists(self, result: Result, caption: str) -> None:
        for image, scale, plane in self._panels:
            values = scale.get_image(result)
            image.set_data(plane.extract_pixels(values) if plane else extend_boundary(values))
        for marks, plane in zip(self._marks, self._planes, strict=True):
            marks.set_data(trace_objects(result, plane))
        self._objects.set_text("\n".join(_format_objects(result)))
        self._reference.set_text(f"reference {result.reference_id}" if result.reference_id else "")
        self._caption.set_text(caption)
        self._metrics.set_text(_format_metrics(result))
        self._warnings.set_text("\n".join(_format_warnings(result)[: self._warning_line_count]))


def _select_planes(result: Result) -> Sequence[VolumeSlice | None]:
    return select_slices(result) if result.median.ndim == 3 else [None]


def _draw_panel(
    figure: Figure,
    left: float,
    row: int,
    result: Result,
    scale: ColorScale,
    plane: VolumeSlice | None,
) -> AxesImage:
    if plane is None:
        return draw_body(add_axes(figure, left, PANELS_TOP, PANEL_SIZE, PANEL_SIZE), result, scale)
    top = PANELS_TOP + SLICE_ROW_HEIGHT * row + 0.2
    axes = add_axes(figure, left + 0.35, top, PANEL_SIZE - 0.6, SLICE_ROW_HEIGHT - 0.55)
    return draw_slice(axes, result, scale, plane)


def _format_objects(result: Result) -> list[str]:
    if result.objects == []:
        return ["No objects"]
    return [
        f"● {item.describe(result.layout)}" for item in (result.objects or [])[:MAX_LISTED_OBJECTS]
    ]


def _format_warnings(result: Result) -> list[str]:
    return wrap_warnings([warning.message for warning in result.warnings])


def _format_metrics(result: Result) -> str:
    if result.signals and result.layout.sides:
        parts = [f"Global signal and its 90% interval: {result.signals['global']:.3f}"]
    else:
        parts = [f"Area and its 90% interval: {result.area}"]
    parts.append(f"radius {result.radius.value:.3g} (percentile {result.radius.percentile:.0f})")
    if result.refinement:
        parts.append(f"refined by {result.refinement}")
    return "   ·   ".join(parts)
