"""The charts of the lung report: the impedance over time, and the figures by step."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eitflow.io.plots.theme import FILL_COLOR, LINE_COLORS, MUTED_COLOR
from eitflow.schemas.lung_results import LungResult, Step

_MAX_TRACE_POINTS = 4000
_MAX_LABELED_STEPS = 14
_CHARTS = (
    ("End-expiratory impedance", {"eeli": ""}, 1),
    ("Tidal impedance change", {"tidal_change": ""}, -1),
    ("Global inhomogeneity", {"global_inhomogeneity": ""}, 1),
    ("Compliance lost (%)", {"collapse": "collapse", "overdistension": "overdistension"}, 100),
    ("Asynchrony (%)", {"ventilation_delay_sd": "delay sd", "pendelluft": "pendelluft"}, 100),
    ("Distribution (%)", {"centre_front_to_back": "centre, depth", "silent_spaces": "silent"}, 100),
)
"""Each chart's title, the legend labels of its figures, and their factor."""


def label_step(index: int, step: Step) -> str:
    """Return the title of step number `index`, with its PEEP if known."""
    return f"step {index}" + ("" if step.peep is None else f", PEEP {step.peep:g}")


def draw_impedance(axes: Axes, result: LungResult) -> None:
    """Draw the global impedance, as an envelope if it is long, with the steps and apneas."""
    frame_rate = result.recordings[0].frame_rate
    is_timed = all(span.frame_rate == frame_rate for span in result.recordings) and frame_rate
    scale, impedance = 1 / (is_timed or 1), result.impedance
    edges = np.arange(0, len(impedance), -(-len(impedance) // _MAX_TRACE_POINTS))
    envelope = [bound.reduceat(impedance, edges) for bound in (np.minimum, np.maximum)]
    axes.plot(scale * edges.repeat(2), np.ravel(envelope, "F"), color=LINE_COLORS[0], linewidth=0.6)
    for index, step in enumerate(result.steps):
        axes.axvline(scale * step.start, color=MUTED_COLOR, linewidth=0.4)
        if len(result.steps) <= _MAX_LABELED_STEPS:
            middle = scale * (step.start + step.end) / 2
            axes.text(middle, 1.02, str(index), size=7, transform=axes.get_xaxis_transform())
    for apnea in result.apneas:
        axes.axvspan(scale * apnea.start, scale * apnea.end, color=FILL_COLOR, zorder=0)
    axes.set_xlim(0, scale * len(impedance))
    axes.set_ylabel("Global impedance", size=8)
    _style_axes(
        axes, ("Time (s)" if is_timed else "Frame") + ", apneas shaded" * bool(result.apneas)
    )


def draw_step_charts(panels: Sequence[Axes], result: LungResult) -> None:
    """Draw one chart on each of the six `panels`."""
    has_peeps = all(step.peep is not None for step in result.steps)
    for axes, (title, labels, factor) in zip(panels, _CHARTS, strict=True):
        for index, (name, label) in enumerate(labels.items()):
            offset = 0.12 * (index - (len(labels) - 1) / 2)
            _draw_figure(axes, result, name, label, factor, LINE_COLORS[index], offset)
        axes.set_title(title, size=8.5, loc="left")
        axes.set_xlim(-0.5, len(result.steps) - 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        shows_peeps = has_peeps and len(result.steps) <= _MAX_LABELED_STEPS
        if shows_peeps:
            axes.set_xticks(range(len(result.steps)), [f"{step.peep:g}" for step in result.steps])
        _style_axes(axes, "PEEP (cmH$_2$O)" if shows_peeps else "Step")
        if not axes.containers:
            text = "needs pressures of two steps" if "collapse" in labels else "not available"
            axes.text(0.5, 0.5, text, size=8, ha="center", transform=axes.transAxes)
            axes.set_yticks([])
        elif len(labels) > 1:
            bottom, top = axes.get_ylim()
            axes.set_ylim(bottom, top + 0.2 * (top - bottom))  # for the legend
            axes.legend(fontsize=6.5, frameon=False, ncols=2, loc="upper center", columnspacing=1)


def _draw_figure(
    axes: Axes, result: LungResult, name: str, label: str, factor: float, color: str, offset: float
) -> None:
    intervals = [step.get_intervals().get(name) for step in result.steps]
    if not any(intervals):
        return
    bounds = [(i.median, i.low, i.high) if i else (np.nan,) * 3 for i in intervals]
    medians, *limits = factor * np.array(bounds).T
    x, errors = np.arange(len(medians)) + offset, np.abs(np.sort(limits, axis=0) - medians)
    axes.errorbar(x, medians, errors, fmt="o", color=color, ms=3, elinewidth=0.7, label=label)
    for index, difference in enumerate(result.differences):
        change = difference.get_intervals().get(name)
        style = "-" if change and change.low * change.high > 0 else ":"
        axes.plot(x[index : index + 2], medians[index : index + 2], style, color=color, lw=1)


def _style_axes(axes: Axes, x_label: str) -> None:
    axes.set_xlabel(x_label, size=8)
    axes.tick_params(labelsize=7, length=2)
    axes.spines[["top", "right"]].set_visible(False)
