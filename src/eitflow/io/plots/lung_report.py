"""The one-page report of a lung analysis, on A4 paper."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from eitflow.io.lung_summary import iter_overview_rows
from eitflow.io.plots.body import extend_boundary
from eitflow.io.plots.lung_charts import draw_impedance, draw_step_charts, label_step
from eitflow.io.plots.page import add_axes, add_text, wrap_warnings
from eitflow.io.plots.theme import DIVERGING_COLORMAP, MUTED_COLOR, WARNING_COLOR
from eitflow.runtime.arrays import Array
from eitflow.schemas.lung_results import LungResult

_PAGE_SIZE = (8.27, 11.69)
_LEFT, _WIDTH = 0.85, 6.9
_IMAGE_COLUMNS, _IMAGE_ROWS = 6, 2
_MAX_WARNING_LINES = 4
_MAX_NAMES_LENGTH = 90
_FOOTNOTE = (
    "Points are posterior medians, and bars 90% intervals. Bars include errors that all steps "
    "share, so compare steps by the intervals\nof their differences: a solid line joins two steps "
    "if that interval excludes zero. Images are seen from the feet, front at the top."
)


def plot_lung_report(result: LungResult) -> Figure:
    """Plot the impedance, each step's tidal image and the figures of `result` on one page."""
    figure = Figure(_PAGE_SIZE)
    names = ", ".join(span.name for span in result.recordings)
    names = names if len(names) <= _MAX_NAMES_LENGTH else f"{names[:_MAX_NAMES_LENGTH]}…"
    add_text(figure, _LEFT, 0.45, "Lung analysis", size=12, weight="bold")
    for index, (label, text) in enumerate([("files", names), *iter_overview_rows(result)]):
        add_text(figure, _LEFT, 0.75 + 0.15 * index, label, MUTED_COLOR, size=8)
        add_text(figure, _LEFT + 0.7, 0.75 + 0.15 * index, text, size=8)
    draw_impedance(add_axes(figure, _LEFT, 2.05, _WIDTH, 1.35), result)
    top = _draw_images(figure, result, top=3.95)
    height = (10.3 - top) / 2 - 0.65
    panels = [
        add_axes(figure, _LEFT + 2.45 * column, top + 0.3 + row * (height + 0.72), 2.0, height)
        for row in range(2)
        for column in range(3)
    ]
    draw_step_charts(panels, result)
    add_text(figure, _LEFT, 10.65, _FOOTNOTE, MUTED_COLOR, size=7)
    warnings = wrap_warnings([warning.message for warning in result.warnings], 135)
    add_text(figure, _LEFT, 10.95, "\n".join(warnings[:_MAX_WARNING_LINES]), WARNING_COLOR, size=7)
    return figure


def _draw_images(figure: Figure, result: LungResult, top: float) -> float:
    """Draw evenly spaced steps' tidal images and the cardiac image; return their lower edge."""
    tidal = [
        (label_step(index, step), step.tidal_image)
        for index, step in enumerate(result.steps)
        if step.tidal_image is not None
    ]
    count = min(len(tidal), _IMAGE_COLUMNS * _IMAGE_ROWS - 1)
    limit = max((float(np.nanmax(np.abs(image))) for _, image in tidal), default=0)
    selected = [tidal[int(index)] for index in np.linspace(0, len(tidal) - 1, count).round()]
    panels = [(title, image, limit) for title, image in selected]
    caption = f"Tidal change in log conductivity, from −{limit:.2g} (blue, air) to +{limit:.2g}"
    if (cardiac := result.cardiac_image) is not None:
        peak = float(np.nanmax(np.abs(cardiac)))
        panels.append((f"systole, ±{peak:.2g}", cardiac, peak))
    if tidal:
        add_text(figure, _LEFT, top, f"{caption}, with the lung region", size=8)
    size = _WIDTH / _IMAGE_COLUMNS
    for index, (title, image, image_limit) in enumerate(panels):
        row, column = divmod(index, _IMAGE_COLUMNS)
        axes = add_axes(figure, _LEFT + column * size, top + 0.35 + row * 1.1, 0.95 * size, 0.9)
        _draw_chest(axes, result, image, image_limit)
        axes.set_title(title, size=7, pad=2)
    return top + 0.3 + 1.1 * -(-len(panels) // _IMAGE_COLUMNS)


def _draw_chest(axes: Axes, result: LungResult, image: Array, limit: float) -> None:
    assert result.layout.outline is not None
    extent = (-1, 1, -1, 1)
    pixels = axes.imshow(
        extend_boundary(image),
        DIVERGING_COLORMAP,
        vmin=-limit,
        vmax=limit,
        extent=extent,
        interpolation="bilinear",
    )
    outline = Polygon(result.layout.outline, fill=False, ec=MUTED_COLOR, linewidth=0.6)
    pixels.set_clip_path(axes.add_patch(outline))
    region = np.nan_to_num(result.lung_region)
    axes.contour(region, [0.5], colors=MUTED_COLOR, linewidths=0.3, extent=extent, origin="upper")
    for x, text in ((-0.97, "R"), (0.87, "L")):
        axes.text(x, 0.55, text, size=6, color=MUTED_COLOR)
    axes.set(xlim=(-1.02, 1.02), ylim=1.05 * np.quantile(result.layout.outline[:, 1], [0, 1]))
    axes.set_axis_off()
