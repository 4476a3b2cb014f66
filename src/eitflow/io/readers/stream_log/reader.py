"""Reading a stream log as a recording whose frames each have their own reference."""

from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from eitflow.io.readers.file_format import FileFormat, ReadOptions
from eitflow.io.readers.stream_log.index import FrameLocation, build_index
from eitflow.pipeline.recording import Frame, Recording, estimate_frame_rate
from eitflow.rigs import resolve_rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas import wire
from eitflow.schemas.requests import Setup, parse_readings
from eitflow.schemas.stream_log import SUFFIX

_References = dict[int | None, Array | None]
"""By setup id."""


def _read_recording(path: Path, options: ReadOptions) -> Recording:
    setups, locations = build_index(path)
    if not setups:
        raise InputError("the file is not a recording from `eitflow serve --record`, or is damaged")
    first = next(iter(setups.values()))
    common_options = {name: value for name, value in first.options.items() if name != "reference"}
    rig = parse_model(Setup, common_options).rig
    references: _References = {
        setup_id: parse_model(Setup, {"reference": setup.options.get("reference")}).reference
        for setup_id, setup in setups.items()
    }
    # While a reference is being averaged, frames are imaged against a provisional one.
    settled = [location for location in locations if not location.is_reference] or locations[-1:]
    return Recording(
        partial(_iter_frames, path, locations, references),
        len(locations),
        estimate_frame_rate([item.time for item in locations if item.time is not None]),
        None if rig is None else resolve_rig(rig),
        rig_is_stated=rig is not None,
        reference=references.get(settled[0].setup_id) if settled else None,
        model=first.model,
        options=common_options,
    )


def _iter_frames(
    path: Path, locations: list[FrameLocation], references: _References
) -> Iterator[Frame]:
    with path.open("rb") as file:

        @lru_cache(1)
        def read_batch(offset: int) -> Any:
            file.seek(offset)
            return wire.from_json(file.readline())["frames"]

        for offset, position, time, setup_id, is_reference in locations:
            if offset is None or setup_id not in references:
                yield Frame.from_fault("the line with this frame or its reference is damaged", time)
                continue
            try:
                voltages = parse_readings(read_batch(offset)[position]["voltages"])
            except ValueError as error:
                yield Frame.from_fault(str(error), time)
                continue
            yield Frame(voltages, time, reference=references[setup_id], is_reference=is_reference)


STREAM_LOG_FORMAT = FileFormat((SUFFIX,), _read_recording)
