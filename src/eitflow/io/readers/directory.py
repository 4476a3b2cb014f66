"""Read the files of a directory as one recording."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Self

import numpy as np

from eitflow.io.readers.file_format import MIN_READING_COUNT, ReadOptions
from eitflow.io.readers.registry import SUFFIXES, read_file
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import Rig
from eitflow.runtime.errors import InputError

MAX_FIRST_FILE_ATTEMPTS = 5
# If this many files contain one frame each, the rest are assumed to, and are not opened to count.
LENGTH_SAMPLE_SIZE = 50


@dataclass(frozen=True)
class FrameDirectory:
    """The files of supported formats in `path` whose names match the glob `pattern`."""

    path: Path
    pattern: str = "*"

    @classmethod
    def from_path(cls, path: Path) -> Self | None:
        """Return None unless `path` is a directory, or a glob pattern inside one."""
        if path.is_dir():
            return cls(path)
        is_pattern = "*" in path.name and not path.exists() and path.parent.is_dir()
        return cls(path.parent, path.name) if is_pattern else None

    def list_files(self, excluded_names: Container[str] = ()) -> list[Path]:
        """List the files not in `excluded_names`, in natural order: frame_2 before frame_10."""
        with os.scandir(self.path) as entries:
            files = [
                Path(entry)
                for entry in entries
                if entry.name not in excluded_names
                and self.matches_name(entry.name)
                and entry.is_file()
            ]
        return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))

    def matches_name(self, name: str) -> bool:
        is_supported = Path(name).suffix.lower() in SUFFIXES
        return is_supported and not name.startswith((".", "~")) and fnmatch(name, self.pattern)

    def select_single_format(self) -> Self:
        """Narrow `pattern` to one suffix, or raise InputError if the choice is ambiguous."""
        suffixes = {file.suffix.lower() for file in self.list_files()}
        if not suffixes:
            raise InputError(f"{self.path / self.pattern} matches no {', '.join(SUFFIXES)} file")
        if ".eit" in suffixes and self.pattern == "*":  # Sciospec saves notes beside its frames
            return replace(self, pattern="*.[eE][iI][tT]")
        if len(suffixes) > 1:
            raise InputError(
                f"{self.path} contains {' and '.join(sorted(suffixes))} files; "
                f"select one type with a quoted pattern, such as '{self.path}/*{min(suffixes)}'"
            )
        return self

    def read(self, options: ReadOptions) -> Recording:
        files = self.select_single_format().list_files()
        first = read_first_valid_file(files, options)
        is_one_per_file = all(_count_frames(f, options) == 1 for f in files[:LENGTH_SAMPLE_SIZE])
        return replace(
            first,
            frames=lambda: _iter_directory_frames(files, options, first),
            length=len(files) if is_one_per_file else sum(_count_frames(f, options) for f in files),
        )


def read_first_valid_file(files: list[Path], options: ReadOptions) -> Recording:
    """Read the first typical one of `files`, which determines the directory's rig and rate."""
    recordings, errors = [], []
    for file in files[:MAX_FIRST_FILE_ATTEMPTS]:
        try:
            recordings.append(read_file(file, options))
        except InputError as error:
            errors.append(error)
    sizes = [_count_readings(recording) for recording in recordings]
    if len(errors) > len(sizes) and max(sizes, default=0) < MIN_READING_COUNT:
        raise errors[0]  # only a stray file, such as a log, was readable
    typical_size = max(sizes, key=lambda size: (options.is_frame_size(size), sizes.count(size)))
    return recordings[sizes.index(typical_size)]


def _count_readings(recording: Recording) -> int:
    return next((len(frame.voltages) for frame in recording if not frame.fault), 0)


def _iter_directory_frames(
    files: list[Path], options: ReadOptions, first: Recording
) -> Iterator[Frame]:
    """Yield the frames of `files`. The fault of an oddly named file says how to exclude it."""
    expected_count = _count_readings(first)
    pattern = Counter(re.sub(r"\d+", "*", file.name) for file in files).most_common(1)[0][0]
    for file in files:
        for frame in iter_file_frames(file, options, first):
            if not frame.fault and (count := len(frame.voltages)) != expected_count:
                fault = f"{file.name}: {count} readings, but the other files have {expected_count}"
                frame = Frame.from_fault(fault, frame.time)
            if frame.fault and "*" in pattern and not fnmatch(file.name, pattern):
                remedy = f"if it is no recording, read '{file.parent / pattern}' instead"
                frame = replace(frame, fault=f"{frame.fault}; {remedy}")
            yield frame


def iter_file_frames(file: Path, options: ReadOptions, first: Recording) -> Iterator[Frame]:
    """Yield the frames of `file`, or a fault if it is unreadable or not on the rig of `first`."""
    try:
        recording = read_file(file, options)
        if not _is_same_protocol(recording.rig, first.rig):
            raise InputError(
                f"{file.name}: the file is truncated, or its protocol differs from the first file's"
            )
        if recording.options != first.options:
            raise InputError(
                f"{file.name}: its rig or options differ from the first file's; read it separately"
            )
        yield from recording
    except (InputError, OSError) as error:
        yield Frame.from_fault(str(error))


def _is_same_protocol(a: Rig | None, b: Rig | None) -> bool:
    if a is None or b is None:
        return a is b
    return np.array_equal(a.drive, b.drive) and np.array_equal(a.measure, b.measure)


def _count_frames(file: Path, options: ReadOptions) -> int:
    try:
        return read_file(file, options).length or 0
    except (InputError, OSError):
        return 1  # an unreadable file becomes one invalid frame
