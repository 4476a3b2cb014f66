"""MATLAB `.mat` files as KIT4, KTC2023 and EIDORS write them: one frame per column."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eitflow.io.readers.arrays.matlab_file import load_variables
from eitflow.io.readers.arrays.selection import (
    NamedArrays,
    find_stated_rate,
    find_times,
    has_frames_in_rows,
    iter_row_frames,
    select_frame_array,
    translate_parser_errors,
)
from eitflow.io.readers.file_format import FileFormat, ReadOptions
from eitflow.pipeline.recording import Recording, estimate_frame_rate
from eitflow.rigs import PRESETS, Rig, parse_rig
from eitflow.rigs.presets import find_adjacent_rig
from eitflow.rigs.rig import MAX_ELECTRODES, MAX_READINGS
from eitflow.runtime.errors import InputError


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    variables = load_variables(path)
    arrays = dict(_iter_numeric_arrays(variables))
    if arrays.keys() >= {"CurrentPattern", "MeasPattern", "Uel"}:
        rig = _build_device_rig("kit4", arrays["CurrentPattern"], arrays["MeasPattern"])
        return _build_device_recording(rig, arrays["Uel"])
    if "Mpat" in arrays and arrays.keys() & {"Inj", "Injref"} and arrays.keys() & {"Uel", "Uelref"}:
        return _read_ktc(arrays, options)
    if arrays.keys() >= {"current_patterns", "frame_voltage"}:
        return _read_act5(arrays["current_patterns"], arrays["frame_voltage"])
    with translate_parser_errors("valid EIDORS"):
        stated_rig = next(_iter_stimulation_rigs(variables), None)
    return _read_eidors(arrays, stated_rig, options)


def _list_structs(value: Any) -> list[Any]:
    is_nested = isinstance(value, np.ndarray) and value.dtype == object
    return [item for item in value.ravel() if hasattr(item, "_fieldnames")] if is_nested else []


def _iter_numeric_arrays(variables: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield (name, array) pairs. EIDORS data structs yield their concatenated `meas` fields."""
    for name, value in variables.items():
        if (structs := _list_structs(value)) and all(hasattr(item, "meas") for item in structs):
            with translate_parser_errors("valid EIDORS"):
                value = np.hstack([item.meas for item in structs])
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiuc" and value.size:
            yield name, value


def _check_pattern_sizes(*patterns: NDArray[Any]) -> None:
    for pattern in patterns:
        if len(pattern) > MAX_ELECTRODES or pattern.size > len(pattern) * MAX_READINGS:
            raise InputError(
                f"a pattern matrix of shape {pattern.shape} exceeds the limit of "
                f"{MAX_ELECTRODES} electrodes or {MAX_READINGS} readings"
            )


def _build_device_rig(preset_name: str, currents: NDArray[Any], measure: NDArray[Any]) -> Rig:
    _check_pattern_sizes(currents, measure)
    rig = parse_rig({"name": preset_name, "drive": currents.T, "measure": measure.T})
    return replace(rig, clockwise=PRESETS[preset_name].clockwise)


def _build_device_recording(rig: Rig, voltages: NDArray[Any]) -> Recording:
    if voltages.size % rig.reading_count:
        raise InputError(
            f"the file has {voltages.size} voltages, "
            f"but its patterns define {rig.reading_count} per frame"
        )
    rows = voltages.ravel(order="F").reshape(-1, rig.reading_count)
    return Recording(lambda: iter_row_frames(rows, None), len(rows), rig=rig, rig_is_stated=True)


def _read_ktc(arrays: NamedArrays, options: ReadOptions) -> Recording:
    currents = arrays["Inj"] if "Inj" in arrays else arrays["Injref"]
    rig = _build_device_rig("ktc2023", currents, arrays["Mpat"])
    if "Uelref" not in arrays:
        return _build_device_recording(rig, arrays["Uel"])
    reference = _build_device_recording(rig, arrays["Uelref"])
    if "Uel" not in arrays or options.variable == "Uelref":
        return reference
    return replace(_build_device_recording(rig, arrays["Uel"]), reference=reference.mean())


def _read_act5(currents: NDArray[Any], voltages: NDArray[Any]) -> Recording:
    """Read `currents`, (electrode, pattern), and `voltages`, (electrode, pattern, frame)."""
    _check_pattern_sizes(currents)
    rig = parse_rig({"name": "act5", "drive": currents.T.real, "measure": np.eye(len(currents))})
    return _build_device_recording(rig, voltages)


def _read_eidors(arrays: NamedArrays, stated_rig: Rig | None, options: ReadOptions) -> Recording:
    options = replace(options, rig=stated_rig or options.rig)
    shapes = {name: array.shape for name, array in arrays.items() if array.ndim == 2}
    matrix = arrays[select_frame_array(shapes, options)]
    rows = matrix if has_frames_in_rows(matrix.shape, options, default=False) else matrix.T
    if rows.shape[1] > MAX_READINGS:
        raise InputError(f"frames of {rows.shape[1]} readings exceed the limit of {MAX_READINGS}")
    times = find_times(arrays, len(rows))
    # EIDORS may store 256 values per frame with a stimulation of 208, and select them later.
    if stated_rig and stated_rig.reading_count != rows.shape[1]:
        stated_rig = _pad_rig(stated_rig, rows.shape[1])
    recording = Recording(
        lambda: iter_row_frames(rows, times),
        len(rows),
        rate=None if times is None else estimate_frame_rate(times),
        rig=stated_rig or _find_default_rig(rows.shape[1]),
        rig_is_stated=stated_rig is not None,
    )
    return recording.with_frame_rate(find_stated_rate(arrays)) if times is None else recording


def _find_default_rig(reading_count: int) -> Rig | None:
    sentec_rig = PRESETS["sentec-736"]
    is_sentec = reading_count == sentec_rig.reading_count
    return sentec_rig if is_sentec else find_adjacent_rig(reading_count)


def _pad_rig(rig: Rig, reading_count: int) -> Rig:
    """Return the default rig of `reading_count` readings, if it is `rig` plus blank readings."""
    padded = _find_default_rig(reading_count)
    if padded is None or not np.array_equal(_mask_electrodes(padded), _mask_electrodes(rig)):
        raise InputError(
            f"the frames have {reading_count} readings, "
            f"but the stimulation defines {rig.reading_count}"
        )
    return padded


def _mask_electrodes(rig: Rig) -> NDArray[Any]:
    """Return the driving and sensing electrodes of each reading that is not blank."""
    return np.hstack([rig.drive, rig.measure])[rig.measure.any(axis=1)].astype(bool)


def _iter_stimulation_rigs(variables: dict[str, Any]) -> Iterator[Rig]:
    """Yield a rig for each stimulation, at the top level or nested in a model's struct."""
    for value in variables.values():
        structs = _list_structs(value)
        if structs and all(hasattr(item, "stim_pattern") for item in structs):
            yield _build_stimulation_rig(structs)
        elif len(structs) == 1:
            yield from _iter_stimulation_rigs(vars(structs[0]))


def _build_stimulation_rig(injections: list[Any]) -> Rig:
    drive = [_to_dense(injection.stim_pattern).ravel() for injection in injections]
    measures = [_to_dense(injection.meas_pattern) for injection in injections]
    patterns = np.repeat(range(len(drive)), [len(measure) for measure in measures])
    select = np.column_stack([patterns, range(len(patterns))])
    matrices = {"drive": np.array(drive), "measure": np.vstack(measures), "select": select}
    return parse_rig({"name": "eidors-stimulation", **matrices})


def _to_dense(matrix: Any) -> NDArray[Any]:
    if prod(matrix.shape) > MAX_ELECTRODES * MAX_READINGS:
        raise InputError(f"a stimulation pattern of shape {matrix.shape} is too large")
    return np.real(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


MATLAB_FORMAT = FileFormat((".mat",), _read_recording)
