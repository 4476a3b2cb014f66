"""Recognize the device files that cannot be imaged, so that the error names them."""

from pathlib import Path

from eitflow.runtime.errors import InputError

_DRAEGER_IMAGE_SIZES = (4358, 4382)
_TIMPEL_COLUMN_COUNT = 1030
_UNSUPPORTED_VERSIONS = {
    b"\1\0\0\0": "Sentec's LQ1 format",
    b"\0\0\0\2": "Swisstom's format 2",
    b"\0\0\0\4": "Swisstom's format 4",
}


def reject_unsupported_file(path: Path, head: bytes) -> None:
    """Raise InputError if `path`, which starts with `head`, has only images or is too old."""
    if description := _describe_image_file(path, head):
        raise InputError(
            f"this is {description}, which contains reconstructed images but no voltages; "
            "use the device's raw recording (.eit for Dräger and Sentec)"
        )
    if path.suffix.lower() == ".eit" and b"\0" in head[:512]:
        name = _UNSUPPORTED_VERSIONS.get(head[:4], "an unknown or truncated binary .eit format")
        raise InputError(
            f"the file has {name}; the supported ones are Dräger 31, 32 and 51, Swisstom 3, "
            "Sentec LQ4, CareFusion and Sciospec"
        )


def _describe_image_file(path: Path, head: bytes) -> str | None:
    suffix, size = path.suffix.lower(), path.stat().st_size
    if suffix == ".zri":
        return "a Sentec .zri file"
    if suffix == ".bin" and any(size % frame_size == 0 for frame_size in _DRAEGER_IMAGE_SIZES):
        return "a Dräger .bin file"
    cells = head.partition(b"\n")[0].rstrip(b"\r, ").split(b",")
    # A row has 1,024 pixels, 3 ventilator channels and 3 flags.
    if len(cells) == _TIMPEL_COLUMN_COUNT and all(
        cell.strip().rstrip(b"0").rstrip(b".") in (b"", b"1") for cell in cells[-3:]
    ):
        return "a Timpel export"
    return None
