"""Check that an output can be written, and that it would replace only eitflow's own results."""

import os
import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from eitflow.runtime.errors import InputError

OUTPUT_SIGNATURE = "eitflow result file"
"""Marks a file as replaceable, within its first or last SIGNATURE_RANGE bytes."""
SIGNATURE_RANGE = 4096

# A CSV file has no metadata, so its first columns identify it.
_CSV_HEADERS = (
    b"frame,time,gap,area_median,area_low,area_high,",
    b"breath,step,start,peak,period_frames_median,",
    b"step,start,end,breath_count,peep,driving_pressure,",
)
_NPZ_MEMBER = re.compile(
    r"((area|signal|breath|tidal|radius|\w+_probability)(_\w+)?|median|mean|std"
    r"|frame|time|gap|acceptance|ess|converged|warnings|bad_electrodes)\.npy"
)


def check_output_path(path: Path, *, overwrite: bool = False) -> None:
    """Raise InputError if `path` is not writable, or, unless `overwrite`, holds other data."""
    directory = path.resolve().parent
    if not directory.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"cannot write {path}: name a file in a directory that exists")
    if not all(os.access(item, os.W_OK) for item in (directory, path) if item.exists()):
        raise InputError(f"cannot write {path}: the file or its directory is read-only")
    if not overwrite and path.exists() and path.stat().st_size and not _is_result_file(path):
        raise InputError(
            f"{path} exists and is not a result that eitflow wrote; "
            "choose another name, or set `overwrite` to replace it"
        )


def _is_result_file(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(SIGNATURE_RANGE)
        file.seek(max(path.stat().st_size - SIGNATURE_RANGE, 0))
        tail = file.read()
    if path.suffix.lower() == ".csv":
        return head.startswith(_CSV_HEADERS)
    return OUTPUT_SIGNATURE.encode() in head + tail or _has_only_result_arrays(path)


def _has_only_result_arrays(path: Path) -> bool:
    """Recognize the NPZ files of release 0.2, which have no signature."""
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except BadZipFile:
        return False
    return "radius_percentile.npy" in names and all(map(_NPZ_MEMBER.fullmatch, names))
