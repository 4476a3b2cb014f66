"""The subprocess that parses one upload, from stdin to stdout.

Usage: python -m MODULE DIRECTORY INPUT_FORMAT OUTPUT_FORMAT
"""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

from eitflow import InputError
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.reference import find_first_inspiration, iter_inspirations
from eitflow.rigs import Rig, rig_object
from eitflow.runtime.validation import parse_model
from eitflow.schemas import wire
from eitflow_service.gateway.recordings.schemas import (
    REJECTED_EXIT_STATUS,
    OwnReference,
    RecordedFrame,
    RecordedInspiration,
    RecordingContent,
)
from eitflow_service.uploads import files
from eitflow_service.uploads.schemas import Upload

MAX_MEMORY_GIGABYTES = 2
MAX_START_REFERENCE_FRAMES = 20
_DECODERS = {"json": wire.from_json, "msgpack": wire.from_msgpack}
_ENCODERS = {"json": wire.to_json, "msgpack": wire.to_msgpack}


def _read_upload(upload: Upload) -> RecordingContent:
    path, file_names = files.extract_files(upload)
    source = files.resolve_path(path, upload)
    recording = source.recording.with_frame_rate(upload.rate)
    rig, frames = source.rig, list(files.iter_frames_within_limits(recording))
    in_memory = replace(recording, frames=frames.__iter__, length=len(frames))
    if all(frame.time is None for frame in frames):
        in_memory = in_memory.with_frame_rate(recording.rate)
    needs_candidates = source.reference is None and len(frames) > 1
    # Frames that have the same reference share one array.
    references = {id(f.reference): f.reference for f in frames if f.reference is not None}
    reference_indices = {key: index for index, key in enumerate(references)}
    return RecordingContent(
        frames=[
            RecordedFrame(
                voltages=frame.voltages,
                time=frame.time,
                fault=frame.fault,
                event=frame.event,
                reference_index=reference_indices.get(id(frame.reference)),
            )
            for frame in frames
        ],
        files=file_names,
        inspirations=_find_inspirations(in_memory, rig) if rig else [],
        rate=recording.rate,
        rig=rig and rig_object(rig),
        rig_name=rig and rig.name,
        electrodes=rig and rig.electrode_count,
        reference=source.reference,
        references=list(references.values()),
        model=source.recording.model,
        own_references=_find_reference_candidates(in_memory, rig) if needs_candidates else {},
    )


def _find_inspirations(recording: Recording, rig: Rig) -> list[RecordedInspiration]:
    return [
        RecordedInspiration(
            start=item["start"], peak=item["peak"], period_frames=item.get("period_frames")
        )
        for item in iter_inspirations(recording, rig)
    ]


def _find_reference_candidates(recording: Recording, rig: Rig | None) -> dict[Any, OwnReference]:
    last_index = min((recording.length or 0) // 10, MAX_START_REFERENCE_FRAMES - 1)
    candidates = {}
    with suppress(InputError):
        candidates["start"] = OwnReference(
            reference=recording.mean(0, last_index + 1),
            description=f"frames 0 to {last_index}" if last_index else "frame 0",
        )
    if rig and (inspiration := find_first_inspiration(recording, rig)):
        candidates["rest"] = OwnReference(
            reference=inspiration["frames"][0],
            description=f"its first end-expiration, frame {inspiration['start']}",
        )
    return candidates


def main(directory: str, input_format: str, output_format: str) -> int:
    os.chdir(directory)
    try:
        with files.limit_memory(MAX_MEMORY_GIGABYTES):
            upload = parse_model(Upload, _DECODERS[input_format](sys.stdin.buffer.read()))
            sys.stdout.buffer.write(_ENCODERS[output_format](_read_upload(upload).model_dump()))
    except InputError as error:
        sys.stdout.buffer.write(str(error).encode())
        return REJECTED_EXIT_STATUS
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
