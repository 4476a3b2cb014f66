"""The request bodies that upload a recording, and their limits."""

import re
from base64 import b64decode
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema, model_validator

from eitflow.pipeline.lungs.options import TrialOptions
from eitflow.rigs.objects import Orientation

MAX_UPLOAD_MEGABYTES = 64
MAX_FILES = 10_000
MAX_FRAMES = 50_000
MAX_TOTAL_READINGS = 10_000_000
LIMIT_REMEDY = "upload a shorter recording, or use the command line, which has no limit"


def _validate_file_name(name: str) -> str:
    is_base_name = name.strip(".") and PurePath(name).name == name and "\0" not in name
    if not is_base_name or len(name.encode()) > 255:
        raise ValueError("expected a file name of 1 to 255 bytes, without a directory")
    return name


def _decode_content(content: Any) -> bytes:
    if not isinstance(content, str | bytes):
        raise ValueError("expected a file's content as base64 in JSON, or as binary in msgpack")
    return content if isinstance(content, bytes) else b64decode(content, validate=True)


_FileName = Annotated[str, AfterValidator(_validate_file_name)]
_FileContent = Annotated[
    bytes, PlainValidator(_decode_content), WithJsonSchema({"type": "string", "format": "byte"})
]


class Upload(Orientation):
    """Files, with the options that `eitflow image` has for reading them."""

    files: dict[_FileName, _FileContent] = Field(min_length=1, max_length=MAX_FILES)
    """Contents by file name. Files not named by `reference` or `rig` form the recording."""
    recording: _FileName | None = None
    """One of the files, to read without the others."""
    rate: float | None = None
    """Frames per second, instead of the file's rate and timestamps."""
    reference: _FileName | None = None
    """a:b for the mean of frames a to b − 1, one of the files, FILE:NAME or an array's NAME."""
    rig: _FileName | None = None
    """A preset, or one of the files."""
    variable: _FileName | None = None
    """Which array of a .mat or .npz file, or which frequency (from 1) of a .eit file."""
    layout: str | None = Field(None, max_length=1000)
    """How a table's cells make up frames, such as `columns:re,im`."""

    @property
    def reference_file(self) -> str | None:
        names = (self.reference, self.reference.rpartition(":")[0]) if self.reference else ()
        return next((name for name in names if name in self.files), None)

    @model_validator(mode="after")
    def _validate_reference(self) -> Self:
        if not (self.reference_file or re.fullmatch(r"\d*:\d*|\w*", self.reference or "")):
            raise ValueError("reference is not an uploaded file; name one, or a frame range a:b")
        return self


class AnalysisRequest(Upload, TrialOptions):
    """One subject's chest recordings, with the options of `eitflow analyze`."""
