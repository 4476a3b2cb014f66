"""The factors that give lung figures' intervals 90% coverage on simulated PEEP trials.

Posterior images are smoother than lungs, which biases figures that are nonlinear in the image.
`python -m benchmarks.lungs.coverage --fit` fits the factors, and writes them to `SCALES_PATH`.
"""

import json
from pathlib import Path
from typing import Literal

import numpy as np

from eitflow.runtime.arrays import Arrays

FigureKind = Literal["step", "difference", "breath", "live"]
"""A step's figure, a difference between steps, or one breath's in an analysis or in a stream."""

SCALES_PATH = Path(__file__).with_suffix(".json")
SCALES: dict[str, dict[FigureKind, dict[str, float]]] = json.loads(SCALES_PATH.read_text())
"""By electrode count, by kind and by `get_figure_group`."""
_SIGNED_FIGURES = ("eeli", "tidal_change")


def get_figure_group(name: str) -> str:
    """Return the name under which the figure `name` shares its factor, such as "share"."""
    return name.split("_")[0]


def scale_figures(figures: Arrays, kind: FigureKind, electrode_count: int) -> Arrays:
    """Scale `figures`, each (sample,), about their medians, as fitted for the nearest belt."""
    factors = SCALES[min(SCALES, key=lambda count: abs(int(count) - electrode_count))][kind]
    scaled = {}
    for name, samples in figures.items():
        median = np.median(samples)
        scaled[name] = median + factors[get_figure_group(name)] * (samples - median)
        if kind != "difference" and name not in _SIGNED_FIGURES:
            scaled[name] = scaled[name].clip(0, max(1, samples.max()))
    return scaled
