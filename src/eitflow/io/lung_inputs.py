"""Open the recordings of a lung analysis, and check that they share one rig."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from eitflow.io.readers import read
from eitflow.pipeline.recording import Recording
from eitflow.rigs import Rig, describe_matching_presets, parse_rig
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError

Source = str | PathLike[str] | Recording | Array

_MODELS_BY_ELECTRODE_COUNT = {16: "lungs16", 32: "lungs32"}


def open_recordings(
    sources: Source | Sequence[Source] | Mapping[str, Source], rig: Any, rate: float | None
) -> tuple[dict[str, Recording], Rig]:
    """Return `sources` by unique name, timed at `rate` if given, and `rig` or else their own."""
    selected_rig = None if rig is None else parse_rig(rig)
    recordings = {
        name: _open_source(source, selected_rig).with_frame_rate(rate)
        for name, source in name_sources(sources).items()
    }
    if not recordings:
        raise InputError("`recordings` is empty; give at least one")
    first_name, first = next(iter(recordings.items()))
    for name, recording in recordings.items():
        if recording.length is None:
            raise InputError(f"{name} is still growing; analyze it once it is complete")
        if recording.rig is None:
            reading_count = len(next(iter(recording)).voltages) if recording.length else 0
            raise InputError(f"{name} needs a `rig`; {describe_matching_presets(reading_count)}")
        if not _have_equal_protocols(recording.rig, first.rig):
            raise InputError(
                f"{name} ({recording.rig}) and {first_name} ({first.rig}) differ in protocol; "
                "analyze them separately"
            )
    assert first.rig is not None
    return recordings, first.rig


def name_sources(sources: Source | Sequence[Source] | Mapping[str, Source]) -> dict[str, Source]:
    """Key `sources` by their file names or positions. A repeated name gets its position too."""
    if isinstance(sources, Mapping):
        return dict(sources)
    is_single = isinstance(sources, str) or not isinstance(sources, Sequence)
    items: Any = [sources] if is_single else sources
    named: dict[str, Source] = {}
    for number, source in enumerate(items, 1):
        name = Path(source).name if isinstance(source, str | PathLike) else f"recording {number}"
        named[f"{name} ({number})" if name in named else name] = source
    return named


def select_lung_model(rig: Rig) -> str:
    """Return the name of the shipped chest model for `rig`."""
    if rig.electrode_count not in _MODELS_BY_ELECTRODE_COUNT:
        raise InputError(
            f"rig '{rig.name}' has {rig.electrode_count} electrodes, but the shipped chest models "
            "have 16 and 32; train one from a copy of lungs16.toml, and give it as `model`"
        )
    return _MODELS_BY_ELECTRODE_COUNT[rig.electrode_count]


def read_regions(path: Path) -> Arrays:
    """Return the arrays of the .npz file `path`, by name."""
    try:
        with NpzFile(path.open("rb"), own_fid=True) as archive:
            return dict(archive)
    except (ValueError, BadZipFile) as error:
        raise InputError(f"`regions` must be a .npz file of masks, but {path}: {error}") from None


def _open_source(source: Source, rig: Rig | None) -> Recording:
    if isinstance(source, str | PathLike):
        return read(Path(source), rig=rig)
    recording = source if isinstance(source, Recording) else Recording.from_array(source)
    return recording if rig is None else recording.with_rig(rig)


def _have_equal_protocols(rig: Rig, other: Rig | None) -> bool:
    return other is not None and all(
        np.array_equal(np.sign(a), np.sign(b))
        for a, b in ((rig.drive, other.drive), (rig.measure, other.measure))
    )
