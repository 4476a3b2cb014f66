"""Resolve a recording together with the rig and the reference that the user selected for it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eitflow.io.readers import read, read_rig
from eitflow.io.readers.directory import FrameDirectory
from eitflow.pipeline.recording import Recording
from eitflow.rigs import Rig
from eitflow.rigs.objects import Orientation
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model


@dataclass(frozen=True)
class ResolvedInput:
    recording: Recording
    rig: Rig | None
    reference: Array | None
    paths: list[Path]
    """The files, directories and glob patterns that were read, the recording's first."""
    reference_source: str = "the recording's own"
    """Where `reference` came from, for a summary."""

    def contains_file(self, file: Path) -> bool:
        """Return whether `file` is one of the inputs, or would become one if it were created."""
        return any(_contains_file(path, file) for path in self.paths)


def resolve_input(
    path: Path,
    *,
    rig: str | None = None,
    reference: str | None = None,
    variable: str | None = None,
    layout: str | None = None,
    follow: bool = False,
    first_electrode_deg: float | None = None,
    clockwise: bool | None = None,
) -> ResolvedInput:
    """Read the recording at `path`, with `variable`, `layout` and `follow` as in `read`.

    `rig` is a preset name or a rig file; `first_electrode_deg` and `clockwise` override its
    orientation. `reference` names the frames to average: `a:b` for the recording's frames a to
    b − 1, a path, `FILE:NAME` for an array of a file, or the `NAME` of another array in `path`.
    """
    orientation = parse_model(
        Orientation, {"first_electrode_deg": first_electrode_deg, "clockwise": clockwise}
    )
    selected_rig = None if rig is None else read_rig(rig)
    recording = read(path, rig=selected_rig, variable=variable, layout=layout, follow=follow)
    paths = [path] if rig is None else [path, Path(rig)]
    source = ResolvedInput.reference_source
    if reference is not None and (match := re.fullmatch(r"(\d{0,18}):(\d{0,18})", reference)):
        recording = _attach_range_reference(recording, int(match[1] or 0), match[2], follow)
        source = f"the mean of frames {reference}"
    elif reference is not None:
        reference_path, array_name = _parse_reference_path(reference, path)
        baseline = read(
            reference_path, rig=selected_rig, variable=array_name or variable, layout=layout
        )
        recording = _attach_reference(recording, baseline)
        paths.append(reference_path)
        source = f"the mean of {reference}"
    if recording.rig is None and orientation != Orientation():
        raise InputError(
            f"{path} does not specify its protocol; set `rig` together with the orientation"
        )
    oriented_rig = recording.rig and orientation.apply_to(recording.rig)
    return ResolvedInput(recording, oriented_rig, recording.reference, paths, source)


def _attach_range_reference(
    recording: Recording, start: int, stop_text: str, follow: bool
) -> Recording:
    stop = int(stop_text) if stop_text else recording.length
    if stop is None or not start < stop <= (recording.length or stop):
        rule = "need an end" if follow else f"must lie within the recording, 0:{recording.length}"
        raise InputError(
            f"the reference frames {start}:{stop_text} {rule}; a:b means frames a to b − 1"
        )
    try:
        return recording.with_reference(recording.mean(start, stop))
    except InputError as error:
        raise InputError(f"cannot use frames {start}:{stop} as the reference: {error}") from None


def _parse_reference_path(reference: str, recording_path: Path) -> tuple[Path, str | None]:
    """Split `reference` into a path and an optional array name."""
    file_name, _, array_name = reference.rpartition(":")
    if Path(reference).exists() or not array_name.isidentifier():
        return Path(reference), None
    if file_name:
        return Path(file_name), array_name
    has_named_arrays = recording_path.suffix.lower() in (".mat", ".npz", ".xlsx")
    return (recording_path, array_name) if has_named_arrays else (Path(reference), None)


def _attach_reference(recording: Recording, baseline: Recording) -> Recording:
    """Use the mean of `baseline` as the reference, in the recording's order and drive current."""
    reference, rig = baseline.mean(), recording.rig or baseline.rig
    if rig and baseline.rig and rig is not baseline.rig:
        if (indices := rig.find_readings_in(baseline.rig)) is None:
            raise InputError(
                f"the reference ({baseline.rig}) lacks readings of the frames ({rig}); "
                "record both with one protocol"
            )
        reference = reference[indices]
        if recording.rig_is_stated and baseline.rig_is_stated:
            reference *= _compute_currents(rig) / _compute_currents(baseline.rig)[indices]
    return replace(recording, rig=rig).with_reference(reference)


def _compute_currents(rig: Rig) -> Array:
    currents: Array = np.abs(rig.drive).max(axis=1)
    return currents


def _contains_file(path: Path, file: Path) -> bool:
    if directory := FrameDirectory.from_path(path):
        is_inside = directory.path.resolve() == file.resolve().parent
        return is_inside and directory.select_single_format().matches_name(file.resolve().name)
    return path.exists() and file.exists() and path.samefile(file)
