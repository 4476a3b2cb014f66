"""The interface that each file format implements."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from eitflow.io.readers.layout import TableLayout
from eitflow.pipeline.recording import Recording
from eitflow.rigs import PRESETS, Rig

HEAD_SIZE = 2**15
MIN_READING_COUNT = 40  # the smallest common protocol: adjacent, on 8 electrodes


@dataclass(frozen=True)
class ReadOptions:
    """Information from the caller that the file may not contain."""

    rig: Rig | None = None
    variable: str | None = None
    layout: TableLayout | None = None

    def is_frame_size(self, reading_count: int) -> bool:
        """Return whether `rig` or any preset has `reading_count` readings per frame."""
        rigs = [*PRESETS.values(), *([self.rig] if self.rig else [])]
        return any(rig.reading_count == reading_count for rig in rigs)


@dataclass(frozen=True)
class FileFormat:
    suffixes: tuple[str, ...]
    """Lowercase, with the leading dot. A directory is searched for files with these."""
    read: Callable[[Path, ReadOptions], Recording]
    matches_header: Callable[[bytes], bool] | None = None
    """Recognizes the format by a file's first HEAD_SIZE bytes, whatever the file's suffix.

    A format without it is the default for its suffixes.
    """


def read_head(path: Path) -> bytes:
    """Return the first HEAD_SIZE bytes of `path`."""
    with path.open("rb") as file:
        return file.read(HEAD_SIZE)
