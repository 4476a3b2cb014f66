"""Plot a recording on one page: selected frames or breaths, and a trace over time."""

from functools import reduce
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from eitflow.io.plots.body import draw_body, draw_colorbar
from eitflow.io.plots.page import (
    LINE_HEIGHT,
    PAGE_WIDTH,
    add_axes,
    add_heading,
    add_reference_label,
    add_text,
    wrap_warnings,
)
from eitflow.io.plots.scales import ColorScale, create_frame_scales, create_tidal_scales
from eitflow.io.plots.slices import draw_slice, select_slices
from eitflow.io.plots.theme import ACCENT_COLOR, FILL_COLOR, MUTED_COLOR, TEXT_COLOR, WARNING_COLOR
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Result

COLUMN_COUNT = 5
PANEL_SIZE = 1.68  # inches
MAX_TRACE_POINTS = 1500


def plot_overview(results: list[Result], statistics: RecordingStatistics, title: str) -> Figure:
    """Plot up to COLUMN_COUNT `results` side by side, above the trace in `statistics`."""
    is_thorax = bool(results[0].layout.sides)
    breath_report = statistics.breaths.iter_report_lines() if is_thorax else ()
    notes = [f"{label}: {text}" for label, text in breath_report]
    warnings = wrap_warnings(statistics.describe_warnings())
    figure = Figure((PAGE_WIDTH, 8.1 + LINE_HEIGHT * len(notes + warnings)), 150, facecolor="white")
    add_heading(figure, results[0], title)
    add_reference_label(figure, statistics.describe_references())
    _draw_panels(figure, results)
    _draw_trace(add_axes(figure, 0.85, 6.15, 8.85, 1.35), statistics, is_thorax)
    add_text(figure, 0.3, 8.0, "\n".join(notes), size=8.5)
    warnings_top = 8.0 + LINE_HEIGHT * len(notes)
    add_text(figure, 0.3, warnings_top, "\n".join(warnings), WARNING_COLOR, size=8.5)
    return figure


def _draw_panels(figure: Figure, results: list[Result]) -> None:
    """Draw a column per result: its tidal images if all have a breath, or else its own images."""
    has_breaths = all(result.breath for result in results)
    for column, result in enumerate(results):
        breath = result.breath if has_breaths else None
        caption = f"frames {breath.start} to {breath.peak}" if breath else f"frame {result.seq}"
        add_text(figure, 0.6 + PANEL_SIZE * (column + 0.5), 0.6, caption, ha="center", size=9.5)
    scales = create_tidal_scales(results) if has_breaths else _create_shared_scales(results)
    for row, scale in enumerate(scales):
        top = 0.8 + (PANEL_SIZE + 0.04) * row
        for column, result in enumerate(results):
            image = _draw_panel(figure, 0.6 + PANEL_SIZE * column, top, result, scale)
        colorbar_axes = add_axes(figure, 9.07, top + 0.2, 0.08, PANEL_SIZE - 0.4)
        draw_colorbar(colorbar_axes, image, scale, vertical=True)
        label = add_text(figure, 0.3, top + PANEL_SIZE / 2, scale.title, size=9, rotation=90)
        label.set_verticalalignment("center")


def _draw_panel(
    figure: Figure, left: float, top: float, result: Result, scale: ColorScale
) -> AxesImage:
    if result.median.ndim == 2:
        axes = add_axes(figure, left, top, PANEL_SIZE, PANEL_SIZE)
        return draw_body(axes, result, scale, font_size=5)
    axes = add_axes(figure, left + 0.2, top + 0.1, PANEL_SIZE - 0.3, PANEL_SIZE - 0.3)
    return draw_slice(axes, result, scale, select_slices(result)[0], font_size=5)


def _create_shared_scales(results: list[Result]) -> list[ColorScale]:
    scales = create_frame_scales(results[0])
    return [reduce(ColorScale.expand_to, results, scale) for scale in scales]


def _draw_trace(axes: Axes, statistics: RecordingStatistics, is_thorax: bool) -> None:
    frame_x, unit = _compute_x_axis(statistics)
    x, low, median, high = _downsample_trace(frame_x, statistics)
    axes.fill_between(
        x, low, high, color=ACCENT_COLOR, alpha=0.25, linewidth=0, label="90% interval"
    )
    marker = "." if statistics.frame_count < 50 else ""
    axes.plot(x, median, color=ACCENT_COLOR, linewidth=1.2, marker=marker)
    _mark_events(axes, frame_x, statistics)
    axes.set_xlabel(unit, size=9, color=TEXT_COLOR)
    axes.set_ylabel("Global signal (air ↑)" if is_thorax else "Area", size=9, color=TEXT_COLOR)
    if is_thorax:
        peaks = np.array(statistics.breaths.peaks, int)
        points = frame_x[peaks], np.array(statistics.trace)[1::3][peaks]
        axes.plot(*points, ".", color=TEXT_COLOR, markersize=3, label="end-inspiration")
        axes.invert_yaxis()
    else:
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(lambda fraction, _: f"{100 * fraction:.3g}%")
    axes.margins(x=0.005)
    axes.tick_params(labelsize=8, length=2, colors=MUTED_COLOR)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(MUTED_COLOR)
    axes.legend(loc=(0, 1.0), ncols=4, fontsize=8, frameon=False, labelcolor=MUTED_COLOR)


def _mark_events(axes: Axes, frame_x: Array, statistics: RecordingStatistics) -> None:
    """Shade the gaps, and draw a tick above each frame that has a warning."""
    transform = axes.get_xaxis_transform()  # y is a fraction of the height
    if gaps := [(frame_x[i - 1], frame_x[i] - frame_x[i - 1]) for i in statistics.gap_indices]:
        axes.broken_barh(gaps, (0, 1), transform=transform, color=FILL_COLOR, zorder=0, label="gap")
    if indices := statistics.warned_indices:
        ticks = frame_x[indices], np.full(len(indices), 0.97)
        axes.plot(
            *ticks, "|", transform=transform, color=WARNING_COLOR, markersize=4, label="warning"
        )


def _compute_x_axis(statistics: RecordingStatistics) -> tuple[Array, str]:
    """Return each frame's x and the unit: seconds if the times increase, or else the index."""
    times, indices = np.array(statistics.times), np.arange(statistics.frame_count, dtype=float)
    has_time = np.isfinite(times)
    if has_time.sum() < 2 or (np.diff(times[has_time]) <= 0).any():
        return indices, "frame"
    return np.interp(indices, indices[has_time], times[has_time] - times[has_time][0]), "seconds"


def _downsample_trace(frame_x: Array, statistics: RecordingStatistics) -> Array:
    """Return x, low, median and high, (4, point), with a bin per pixel and NaN at each gap."""
    gaps = np.array(statistics.gap_indices[:MAX_TRACE_POINTS], dtype=int)
    bin_size = ceil(statistics.frame_count / MAX_TRACE_POINTS)
    starts = np.union1d(np.arange(0, statistics.frame_count, bin_size), gaps)
    low, median, high = np.reshape(statistics.trace, (-1, 3)).T
    counts = np.add.reduceat(np.isfinite(median), starts)
    mean = np.add.reduceat(np.nan_to_num(median), starts) / np.where(counts, counts, np.nan)
    points = [frame_x[starts], np.fmin.reduceat(low, starts), mean, np.fmax.reduceat(high, starts)]
    return np.insert(points, np.searchsorted(starts, gaps), np.nan, axis=1)
