"""Atomic file replacement: a path holds either its earlier content or all of the new content."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, and rename it to `path` on success.

    On an error the temporary file is deleted, and an OSError is raised with `path` as its file.
    """
    temporary_path = create_temporary_path(path)
    try:
        yield temporary_path
        replace_file(temporary_path, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def create_temporary_path(path: Path) -> Path:
    """Return an unused hidden name beside the file that `path` resolves to."""
    return path.resolve().with_name(f".eitflow-{secrets.token_hex(8)}{path.suffix}")


def replace_file(source: Path, destination: Path) -> None:
    """Flush `source` to disk and rename it. `destination` keeps its mode, and a link its target."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    with suppress(FileNotFoundError, PermissionError):  # some file systems have no modes
        shutil.copymode(destination, source)
    source.replace(destination.resolve())
