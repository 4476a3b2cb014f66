"""An upload as files and frames. Only a subprocess imports this, in a temporary directory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eitflow import InputError
from eitflow.io.inputs import ResolvedInput, resolve_input
from eitflow.io.readers.directory import FrameDirectory
from eitflow.pipeline.recording import Frame, Recording
from eitflow_service.uploads.schemas import LIMIT_REMEDY, MAX_FRAMES, MAX_TOTAL_READINGS, Upload

FRAME_DIRECTORY = Path("the recording")
"""Error messages show this name as the path of a multi-file recording."""

_INPUT_OPTIONS = {"rig", "reference", "variable", "layout", "first_electrode_deg", "clockwise"}


@contextmanager
def limit_memory(max_gigabytes: int) -> Iterator[None]:
    """Limit this process permanently: a small compressed file can decompress to any size."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (max_gigabytes * 2**30,) * 2)
    try:
        yield
    except MemoryError:
        raise InputError(
            f"the files need more than {max_gigabytes} GB of memory; {LIMIT_REMEDY}"
        ) from None
    except IsADirectoryError as error:
        raise InputError(str(error)) from None


def extract_files(upload: Upload) -> tuple[Path, list[str]]:
    """Write the files below the working directory. Return the recording's path and file names."""
    auxiliary_names = {upload.rig, upload.reference_file} & upload.files.keys()
    if auxiliary_names == upload.files.keys():
        raise InputError("the upload has only a rig or reference file; add the recording")
    FRAME_DIRECTORY.mkdir()
    for name, content in upload.files.items():
        (Path(name) if name in auxiliary_names else FRAME_DIRECTORY / name).write_bytes(content)
    if upload.recording:
        if upload.recording not in upload.files.keys() - auxiliary_names:
            raise InputError("`recording` must be an uploaded file other than the rig or reference")
        return FRAME_DIRECTORY / upload.recording, [upload.recording]
    directory = FrameDirectory(FRAME_DIRECTORY)
    paths = directory.list_files() or list(FRAME_DIRECTORY.iterdir())
    if len(paths) == 1:
        return paths[0], [paths[0].name]
    return FRAME_DIRECTORY, [path.name for path in directory.select_single_format().list_files()]


def resolve_path(path: Path, upload: Upload) -> ResolvedInput:
    """Open `path`, an extracted file or their directory, with the options of `upload`."""
    return resolve_input(path, **upload.model_dump(include=_INPUT_OPTIONS))


def iter_frames_within_limits(recording: Recording) -> Iterator[Frame]:
    """Yield the frames of `recording`. Raise InputError as soon as it exceeds a limit."""
    reading_count = 0
    for index, frame in enumerate(recording):
        reading_count += len(frame.voltages)
        frame_count = max(index + 1, recording.length or 0)
        if frame_count > MAX_FRAMES or reading_count > MAX_TOTAL_READINGS:
            raise InputError(
                f"the recording exceeds the limit of {MAX_FRAMES:,} frames or "
                f"{MAX_TOTAL_READINGS:,} readings; {LIMIT_REMEDY}"
            )
        yield frame
