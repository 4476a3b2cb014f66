"""The plot of accuracy against time."""

from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from benchmarks.peers.scoring import MethodScore

COLORS = ("#0072b2", "#d55e00", "#009e73", "#666666")


def plot_scores(scores: list[MethodScore], path: Path) -> None:
    figure = Figure(figsize=(8.5, 5), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    families = groupby(scores, lambda score: score.method.family)
    for (family, members), color in zip(families, COLORS, strict=False):
        points = sorted((s.milliseconds, s.reference_rmse, s.method.setting) for s in members)
        times, errors, _ = zip(*points, strict=True)
        axes.plot(times, errors, "o-", color=color, linewidth=1, label=family)
        for index, (time, error, setting) in enumerate(points):
            offset = (0, -14 if index % 2 else 8)
            style = {"color": color, "fontsize": 8, "ha": "center"}
            axes.annotate(setting, (time, error), offset, textcoords="offset points", **style)
    axes.set_xlabel("Milliseconds from readings to images, on one core")
    axes.set_ylabel("RMSE to the reference posterior's mean")
    axes.set_yticks([0.02, 0.03, 0.05, 0.1, 0.2])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    axes.margins(0.1)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
