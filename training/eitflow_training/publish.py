"""Moving a finished bundle into place, without losing the one that was there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from eitflow.bundles import Bundle
from eitflow.bundles.bundle import (
    BATCH,
    CONSTANTS,
    DENSITY,
    MANIFEST,
    PROGRAM,
    SAMPLER,
    WEIGHTS,
    compute_digest,
)
from eitflow.pipeline.catalog import open_bundle
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import Budget

WORK_DIRECTORY = ".work"
"""Holds simulations, checkpoints, unfinished bundles and replaced ones. A catalog ignores them."""

_FILE_NAMES = [MANIFEST, WEIGHTS, CONSTANTS, SAMPLER, DENSITY, BATCH, PROGRAM]


def check_destination(directory: Path, budget: Budget | None, overwrite: bool) -> None:
    """Raise InputError if `directory` has a bundle that was trained with more than `budget`."""
    if overwrite or budget is None or not (directory / MANIFEST).exists():
        return
    existing = open_bundle(directory).manifest
    if existing.training_budget and existing.training_budget.exceeds(budget):
        raise InputError(
            f"{directory} has a bundle that was trained with a larger budget ({existing.budget}); "
            "choose another `out`, or set `overwrite` to replace it"
        )


@contextmanager
def create_staging_directory(destination: Path) -> Iterator[Path]:
    """Yield a temporary directory on the file system of `destination`."""
    work_directory = destination.parent / WORK_DIRECTORY
    work_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="staging-", dir=work_directory) as path:
        yield Path(path)


def publish_bundle(staged: Bundle, directory: Path) -> Bundle:
    """Move `staged` to `directory`. A bundle that was there moves to WORK_DIRECTORY/replaced."""
    if (directory / MANIFEST).exists():
        backup_name = f"{directory.name}-{compute_digest((directory / MANIFEST).read_bytes())[:8]}"
        backup_directory = directory.parent / WORK_DIRECTORY / "replaced" / backup_name
        _move_files(_FILE_NAMES, directory, backup_directory)
    # The manifest leaves first and arrives last, so a catalog never finds a mixed bundle.
    _move_files(_FILE_NAMES[::-1], staged.directory, directory)
    return open_bundle(directory)


def _move_files(names: list[str], source: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (source / name).exists():
            shutil.move(source / name, destination / name)
