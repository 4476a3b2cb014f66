"""The directory of stream logs. Gateways on one machine may append to the same file."""

import asyncio
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile

from eitflow.schemas import wire
from eitflow.schemas.stream_log import SUFFIX, LogEntry
from eitflow_service import logs

SYNC_INTERVAL_SECONDS = 0.5


class LogDirectory:
    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path).close()
        except OSError as error:
            raise OSError(
                f"cannot record to {path} ({error.strerror}); choose another --record directory"
            ) from None
        self._path = path
        self._unsynced_paths: set[Path] = set()

    def find_path(self, name: str) -> Path:
        """Return the log `name`, or the path of a new one. Paths sort by their creation time."""
        timestamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3]
        new_path = self._path / f"{timestamp}_{name}{SUFFIX}"
        return min(self._path.glob(f"*_{name}{SUFFIX}"), default=new_path)

    def append_entries(self, path: Path, entries: Sequence[LogEntry]) -> None:
        """Append `entries` in one write, which survives a crash of this process."""
        lines = b"".join(wire.to_json(entry) + b"\n" for entry in entries)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            ends_in_partial_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" + lines if ends_in_partial_line else lines)
        self._unsynced_paths.add(path)

    async def sync_periodically(self) -> None:
        """Flush the logs to the disk, which bounds the loss in a power failure, until cancelled."""
        try:
            while True:
                await asyncio.sleep(SYNC_INTERVAL_SECONDS)
                paths, self._unsynced_paths = self._unsynced_paths, set()
                await asyncio.to_thread(_sync_files, paths)
        finally:
            _sync_files(self._unsynced_paths)


def _sync_files(paths: set[Path]) -> None:
    for path in paths:
        try:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        except OSError as error:
            logs.warning("cannot flush a recording to the disk", cause=str(error))
