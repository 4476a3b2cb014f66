"""CSV output: a row of scalars per frame. A breath is in the row of the frame that completes it."""

import csv
from io import StringIO
from math import isnan

from eitflow.io.writers.objects import Cells, ObjectTable
from eitflow.io.writers.output_file import OutputFile, append_record
from eitflow.io.writers.protocol import WriterContext
from eitflow.io.writers.scalars import (
    extract_breath_scalars,
    extract_frame_scalars,
    format_warning_codes,
)
from eitflow.pipeline.frame_tasks import FrameOutcome


class CsvWriter:
    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        self._output, self._template = output, context.first_result
        self._objects = ObjectTable(self._template)
        self._is_live = context.recording.length is None

    def write_frame(self, outcome: FrameOutcome) -> None:
        cells = self._build_cells(outcome)
        writer = csv.writer(text := StringIO())
        if outcome.index == 0:
            writer.writerow(cells)
        writer.writerow(map(_format_cell, cells.values()))
        append_record(self._output.path, text.getvalue().encode())
        if self._is_live:  # so that another program can read the rows as they are written
            self._output.publish()

    def close(self) -> None:
        """Do nothing: the file is complete after each row."""

    def _build_cells(self, outcome: FrameOutcome) -> Cells:
        result, scalars = outcome.result, extract_frame_scalars(outcome, self._template)
        if self._template.layout.sides:
            scalars |= extract_breath_scalars(result.breath if result else None)
        return {
            **scalars,
            "warnings": format_warning_codes(outcome),
            "bad_electrodes": " ".join(map(str, result.bad_electrodes if result else [])),
            "reference_id": (result and result.reference_id) or "",
            **self._objects.build_cells(result),
        }


def _format_cell(value: float | str) -> float | str:
    if isinstance(value, str):
        return value
    return "" if isnan(value) else round(value, 6)
