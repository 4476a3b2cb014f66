"""An output file from its creation under a temporary name until it is published."""

import shutil
from itertools import count
from pathlib import Path

from eitflow.runtime.files import create_temporary_path, replace_file


class OutputFile:
    def __init__(self, destination: Path) -> None:
        self.destination = destination
        self.path = create_temporary_path(destination)
        """Where the content is now."""
        self.recovery_directory: Path | None = None
        """Holds the frames as .npy files, until a writer has packed them into `path`."""
        self._is_published = False

    def publish(self, *, is_complete: bool = True) -> None:
        """Rename the file to its destination. An incomplete file replaces no earlier one."""
        if self._is_published:
            return
        if not (self.path.exists() and self.path.stat().st_size):
            raise OSError("no frame was written")
        target = self.destination
        if not is_complete and target.exists():
            target = _find_unused_path(target.with_suffix(".partial"), target.suffix)
        replace_file(self.path, target)
        self.path, self._is_published = target, True

    def discard(self) -> None:
        """Delete the file, unless it is published."""
        if not self._is_published:
            self.path.unlink(missing_ok=True)

    def create_recovery_directory(self) -> Path:
        """Create `recovery_directory` beside the destination: the system's may be in memory."""
        stem = self.destination.with_name(f"{self.destination.name}.partial")
        self.recovery_directory = _find_unused_path(stem, "")
        self.recovery_directory.mkdir()
        return self.recovery_directory

    def delete_recovery_directory(self) -> None:
        if self.recovery_directory:
            shutil.rmtree(self.recovery_directory, ignore_errors=True)
        self.recovery_directory = None


def append_record(path: Path, record: bytes, trailer: bytes = b"") -> None:
    """Append all of `record` to `path`, or on an error none of it. `trailer` stays at the end."""
    with path.open("ab") as file:
        size = max(file.tell() - len(trailer), 0)
    try:
        _replace_tail(path, size, record + trailer)
    except OSError:
        _replace_tail(path, size, trailer if size else b"")
        raise


def _replace_tail(path: Path, offset: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
        file.truncate()


def _find_unused_path(stem: Path, suffix: str) -> Path:
    tags = (f"-{number}" if number > 1 else "" for number in count(1))
    candidates = (stem.with_name(f"{stem.name}{tag}{suffix}") for tag in tags)
    return next(path for path in candidates if not path.exists())
