"""Plot an inverse problem's posterior: its parameters, its solution and its fit to the data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

from eitflow.io.plots.page import wrap_warnings
from eitflow.io.plots.theme import (
    ACCENT_COLOR,
    DIVERGING_COLORMAP,
    FILL_COLOR,
    LINE_COLORS,
    TEXT_COLOR,
    UNCERTAINTY_COLORMAP,
    WARNING_COLOR,
)
from eitflow.runtime.arrays import Array
from eitflow.schemas.problem_results import Band, ProblemResult, Solution

_MAX_PAIR_PLOT_PARAMETERS = 6
_MAX_SCATTER_POINTS = 2000
_LOG_SCALE_RATIO = 1.5  # a parameter whose mean / median exceeds this is plotted as its logarithm


def plot_problem(result: ProblemResult) -> Figure:
    """Plot the parameters of `result`, and its solution and predictive band if it has them."""
    has_solution = result.solution is not None and result.predictive is not None
    layout = ConstrainedLayoutEngine(w_pad=0.06, rect=(0, 0, 0.985, 1))
    figure = Figure(figsize=(11.5 if has_solution else 6, 6), layout=layout)
    refined = f"refined by {result.refinement.method}" if result.refinement else ""
    heading = filter(None, [result.model.name, f"{len(result.samples):,} samples", refined])
    figure.suptitle("  ·  ".join(heading), x=0.01, ha="left", weight="bold", color=TEXT_COLOR)
    messages = [warning.message for warning in result.warnings]
    if lines := wrap_warnings(messages, 150 if has_solution else 85):
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=8.5, color=WARNING_COLOR)

    gridspec = figure.add_gridspec(3, 2 if has_solution else 1)
    is_small = len(result.parameters) <= _MAX_PAIR_PLOT_PARAMETERS
    plot_parameters = _plot_pairs if is_small else _plot_intervals
    plot_parameters(figure.add_subfigure(gridspec[:, 0]), result)
    if result.solution is not None and result.predictive is not None:
        plot_solution = _plot_curves if len(result.solution.axes) == 1 else _plot_fields
        plot_solution(figure.add_subfigure(gridspec[:2, 1]), result.solution, result.design)
        _plot_fit(figure.add_subfigure(gridspec[2, 1]).subplots(), result, result.predictive)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
    return figure


def _plot_pairs(panel: SubFigure, result: ProblemResult) -> None:
    samples, names = result.samples.T.copy(), result.parameters.copy()
    is_skewed = (samples > 0).all(axis=1) & (
        result.mean > _LOG_SCALE_RATIO * result.quantiles["0.5"]
    )
    for index in np.flatnonzero(is_skewed):
        samples[index], names[index] = np.log10(samples[index]), f"log₁₀ {names[index]}"
    grid = panel.subplots(len(names), len(names), squeeze=False, sharex="col")
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.yaxis.set_major_locator(MaxNLocator(3))
        if column == row:
            axes.axvspan(*np.quantile(samples[row], [0.05, 0.95]), color=FILL_COLOR)
            axes.hist(samples[row], bins=40, color=ACCENT_COLOR)
            axes.yaxis.set_visible(False)
            axes.spines["left"].set_visible(False)
        else:
            points = samples[[column, row], :_MAX_SCATTER_POINTS]
            axes.scatter(*points, s=3, color=ACCENT_COLOR, alpha=0.35, linewidths=0)
            axes.set_ylabel(names[row] if column == 0 else "")
            axes.tick_params(labelleft=column == 0)
        if row == len(names) - 1:
            axes.set_xlabel(names[column])
            axes.tick_params(axis="x", labelrotation=45 if len(names) > 2 else 0)


def _plot_intervals(panel: SubFigure, result: ProblemResult) -> None:
    axes, numbers = panel.subplots(), np.arange(1, len(result.parameters) + 1)
    axes.vlines(
        numbers, result.quantiles["0.05"], result.quantiles["0.95"], ACCENT_COLOR, alpha=0.45
    )
    axes.plot(numbers, result.quantiles["0.5"], ".", color=ACCENT_COLOR)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel(f"parameter, {result.parameters[0]} to {result.parameters[-1]}")
    axes.set_title("Medians and 90% intervals", size=10)


def _plot_curves(panel: SubFigure, solution: Solution, design: Array | None) -> None:
    axes, ((name, x),) = panel.subplots(), solution.axes.items()
    for (label, band), color in zip(solution.quantities.items(), LINE_COLORS, strict=False):
        axes.fill_between(x, band.low, band.high, color=color, alpha=0.25, linewidth=0)
        axes.plot(x, band.median, color=color, linewidth=1.2, label=label)
    for location in () if design is None else design.ravel().tolist():
        axes.axvline(location, color=FILL_COLOR, linewidth=0.8, zorder=0)
    axes.legend(frameon=False)
    axes.set_xlabel(name)
    axes.set_title("The solution's median and 90% band", size=10)


def _plot_fields(panel: SubFigure, solution: Solution, design: Array | None) -> None:
    y, x = solution.axes.values()
    grid = panel.subplots(len(solution.quantities), 2, squeeze=False, sharex=True, sharey=True)
    for axes_pair, (name, band) in zip(grid, solution.quantities.items(), strict=True):
        limit, width = np.abs(band.median).max(), band.high - band.low
        images = [
            (f"{name}: median", band.median, DIVERGING_COLORMAP, -limit, limit),
            (f"{name}: width of 90% band", width, UNCERTAINTY_COLORMAP, 0, width.max()),
        ]
        for axes, (title, image, colormap, low, high) in zip(axes_pair, images, strict=True):
            mesh = axes.pcolormesh(x, y, image, cmap=colormap, clim=(low, high), shading="gouraud")
            panel.colorbar(mesh, ax=axes)
            axes.set_title(title, size=9)
            axes.set_aspect("equal")
            if design is not None:
                axes.scatter(*design.reshape(-1, 2).T, s=16, c="white", edgecolors=TEXT_COLOR)


def _plot_fit(axes: Axes, result: ProblemResult, band: Band) -> None:
    """Plot the residuals with each side of `band` scaled to 1, as their units may differ."""
    residuals = (result.observation - band.median).ravel()
    widths = np.where(residuals > 0, (band.high - band.median).flat, (band.median - band.low).flat)
    widths = np.maximum(widths, 1e-4 * np.abs(band.median.ravel()) + 1e-12)  # a width may be 0
    axes.axhspan(-1, 1, color=FILL_COLOR)
    axes.plot(np.arange(len(residuals)) + 1, residuals / widths, ".", color=TEXT_COLOR)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="observed value", ylabel="band half-widths", xlim=(0.5, len(residuals) + 0.5))
    axes.set_title("The observation against its 90% predictive band", size=10)
