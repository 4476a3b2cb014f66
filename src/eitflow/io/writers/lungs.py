"""The files of a lung analysis: JSON, tables of breaths and steps, and the one-page report."""

import csv
from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path
from typing import Any

from eitflow.analysis.lungs.statistics import BREATH_METRIC_NAMES
from eitflow.io.output_paths import OUTPUT_SIGNATURE, check_output_path
from eitflow.io.writers.scalars import flatten_intervals
from eitflow.runtime.errors import InputError
from eitflow.runtime.files import write_atomically
from eitflow.schemas import wire
from eitflow.schemas.lung_results import LungResult

_SUFFIXES = (".json", ".csv", ".pdf", ".svg", ".png")
_BREATH_KEYS = ("breath", "step", "start", "peak")
_STEP_KEYS = ("start", "end", "breath_count", "peep", "driving_pressure")

Row = dict[str, Any]


def check_lung_output(path: Path, *, overwrite: bool = False) -> list[Path]:
    """Return the files that `path` stands for. Raise InputError if one may not be written."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"cannot write {path}: the suffix must be one of {', '.join(_SUFFIXES)}")
    paths = (
        [path, path.with_stem(f"{path.stem}-steps")] if path.suffix.lower() == ".csv" else [path]
    )
    for item in paths:
        check_output_path(item, overwrite=overwrite)
    return paths


def write_lung_result(result: LungResult, path: Path, *, overwrite: bool = False) -> list[Path]:
    """Write `result` in the format of the suffix of `path`, and return the files written."""
    paths = check_lung_output(path, overwrite=overwrite)
    if path.suffix.lower() == ".json":
        with write_atomically(path) as temporary_path:
            message = {"generator": OUTPUT_SIGNATURE, **result.model_dump()}
            temporary_path.write_bytes(wire.to_json(message))
    elif path.suffix.lower() == ".csv":
        columns = [*_BREATH_KEYS, *flatten_intervals(dict.fromkeys(BREATH_METRIC_NAMES))]
        _write_table(paths[0], list(_iter_breath_rows(result)), columns)
        _write_table(paths[1], list(_iter_step_rows(result)), ())
    else:
        # Matplotlib is slow to import.
        from eitflow.io.plots.lung_report import plot_lung_report
        from eitflow.io.plots.saving import save_figure

        save_figure(plot_lung_report(result), path, dpi=200)
    return paths


def _iter_breath_rows(result: LungResult) -> Iterator[Row]:
    for index, breath in enumerate(result.breaths):
        step_index = sum(step.start <= breath.start for step in result.steps) - 1
        yield {
            **dict(zip(_BREATH_KEYS, (index, step_index, breath.start, breath.peak), strict=True)),
            **flatten_intervals(breath.get_intervals()),
            **{
                f"channel_{name}_{key}": float(values[frame])
                for name, values in result.channels.items()
                for key, frame in (("start", breath.start), ("peak", breath.peak))
            },
            "warnings": " ".join(warning.code for warning in breath.warnings),
            "reference_id": result.reference_id,
        }


def _iter_step_rows(result: LungResult) -> Iterator[Row]:
    """Columns that start with `change_` are differences from the previous step."""
    for index, step in enumerate(result.steps):
        changes = result.differences[index - 1].get_intervals() if index else {}
        yield {
            "step": index,
            **{key: getattr(step, key) for key in _STEP_KEYS},
            **flatten_intervals(step.get_intervals()),
            **flatten_intervals({f"change_{name}": value for name, value in changes.items()}),
        }


def _write_table(path: Path, rows: list[Row], first_columns: Sequence[str]) -> None:
    columns = dict.fromkeys([*first_columns, *(name for row in rows for name in row)])
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows({name: _format_cell(cell) for name, cell in row.items()} for row in rows)


def _format_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if isnan(value) else f"{value:.6g}"
    return value
