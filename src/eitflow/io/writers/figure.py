"""PNG, SVG and PDF output: the plot of a single frame, or an overview of a recording."""

import numpy as np

from eitflow.io.plots.frame import plot_frame
from eitflow.io.plots.overview import COLUMN_COUNT, plot_overview
from eitflow.io.plots.saving import save_figure
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.schemas.results import Result

MAX_RETAINED_RESULTS = 8 * COLUMN_COUNT


class FigureWriter:
    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        self._path, self._context = output.path, context
        self._frames, self._breaths = _ResultDecimator(), _ResultDecimator()

    def write_frame(self, outcome: FrameOutcome) -> None:
        if outcome.result:
            self._frames.add_result(outcome.result)
        if outcome.result and outcome.result.breath:
            self._breaths.add_result(outcome.result)

    def close(self) -> None:
        context, results = self._context, self._breaths.results or self._frames.results
        if len(self._frames.results) <= 1:
            figure = plot_frame(context.first_result, context.title)
        else:
            indices = np.unique(np.linspace(0, len(results) - 1, COLUMN_COUNT).round().astype(int))
            selected = [results[index] for index in indices]
            figure = plot_overview(selected, context.statistics, context.title)
        save_figure(figure, self._path)


class _ResultDecimator:
    """Retains evenly spaced results, and doubles the stride when MAX_RETAINED_RESULTS is passed."""

    def __init__(self) -> None:
        self.results: list[Result] = []
        self._count, self._stride = 0, 1

    def add_result(self, result: Result) -> None:
        if self._count % self._stride == 0:
            self.results.append(result)
        if len(self.results) > MAX_RETAINED_RESULTS:
            self.results, self._stride = self.results[::2], 2 * self._stride
        self._count += 1
