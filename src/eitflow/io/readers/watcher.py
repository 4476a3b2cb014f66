"""Read frames from a directory while a device is writing to it."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import monotonic, sleep

from eitflow.io.readers.directory import FrameDirectory, iter_file_frames, read_first_valid_file
from eitflow.io.readers.file_format import ReadOptions
from eitflow.pipeline.recording import Frame, Recording
from eitflow.runtime.errors import InputError

POLL_INTERVAL_SECONDS = 0.05
DEBOUNCE_SECONDS = 1.0


class DirectoryWatcher:
    """Polls a directory for new frames.

    A file is complete once it parses without errors, and either a later file exists or it has not
    changed for DEBOUNCE_SECONDS.
    """

    def __init__(self, directory: FrameDirectory, options: ReadOptions) -> None:
        self._directory = directory
        self._options = options
        self._file_state: tuple[Path, int, int] | None = None
        self._unchanged_since = 0.0

    def open_recording(self) -> Recording:
        """Wait for the first complete file, which gives the rig; return an endless recording."""
        while (first := self._try_read_first_file()) is None:
            sleep(POLL_INTERVAL_SECONDS)
        return replace(first, frames=lambda: self._poll_frames(first), length=None)

    def _try_read_first_file(self) -> Recording | None:
        if not self._directory.list_files():
            return None
        files = self._directory.select_single_format().list_files()
        if len(files) == 1 and not self._is_stable(files[0]):
            return None
        try:
            first = read_first_valid_file(files[:-1] or files, self._options)
        except InputError:
            if len(files) > 1 and self._is_stable(files[0]):
                raise
            return None
        self._directory = self._directory.select_single_format()
        return first

    def _poll_frames(self, first: Recording) -> Iterator[Frame]:
        completed_names: set[str] = set()
        offsets: Counter[Path] = Counter()  # frames yielded so far: the newest file may still grow
        while True:
            files = self._directory.list_files(excluded_names=completed_names)
            for file in files:
                is_newest = file is files[-1]
                if not (yield from self._iter_new_frames(file, first, offsets, is_newest)):
                    break
                completed_names.add(file.name)
                del offsets[file]
            sleep(POLL_INTERVAL_SECONDS)

    def _iter_new_frames(
        self, file: Path, first: Recording, offsets: Counter[Path], is_newest: bool
    ) -> Generator[Frame, None, bool]:
        """Yield the fully written frames past `offsets[file]`. Return whether `file` is done."""
        is_stable = self._is_stable(file)
        if is_newest and not is_stable:
            return False
        for frame in islice(iter_file_frames(file, self._options, first), offsets[file], None):
            if frame.fault and (is_newest or not is_stable):
                return False
            offsets[file] += 1
            yield frame
        self._unchanged_since = monotonic()  # so that an idle file is not parsed at every poll
        return not is_newest

    def _is_stable(self, file: Path) -> bool:
        # Timed by the local clock, because a network file system's clock may differ from it.
        try:
            stat = file.stat()
        except FileNotFoundError:
            return False
        if (state := (file, stat.st_size, stat.st_mtime_ns)) != self._file_state:
            self._file_state, self._unchanged_since = state, monotonic()
        return monotonic() - self._unchanged_since >= DEBOUNCE_SECONDS
