"""Request schemas for EIT, shared by the gateway, the CLI and the Python API."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from eitflow.rigs import MAX_READINGS, RigField
from eitflow.runtime.arrays import Array
from eitflow.runtime.validation import StrictModel

MAX_SAMPLES = 10_000
MAX_GRID = 256
MAX_PROPOSALS = 100_000
MAX_REFINE_SECONDS = 120
MAX_MAGNITUDE = 1e15  # squares stay finite in single precision

_READING_TYPES = {float, int, type(None)}


def parse_readings(values: Any) -> Array:
    """Convert one frame of `values` to a float64 (reading,) array, with NaN for missing ones."""
    if hasattr(values, "__array__"):
        values = np.asarray(values)
        if values.ndim != 1 or values.dtype.kind not in "fiuc":
            raise ValueError(f"expected a flat array of numbers, got {values.dtype}{values.shape}")
        values = values.real  # the in-phase part
    elif not isinstance(values, list | tuple):
        raise ValueError("expected a list of numbers, with null for a missing reading")
    elif not set(map(type, values)) <= _READING_TYPES:
        values = [_convert_to_real(index, value) for index, value in enumerate(values)]
    if len(values) > MAX_READINGS:
        raise ValueError(f"{len(values)} readings exceed the limit of {MAX_READINGS}")
    try:
        readings = np.array(values, dtype=np.float64)
    except OverflowError:
        raise ValueError(f"a reading's magnitude exceeds {MAX_MAGNITUDE:g}") from None
    if np.count_nonzero(is_too_large := np.abs(readings) > MAX_MAGNITUDE):
        raise ValueError(
            f"reading {is_too_large.argmax()} is infinite or exceeds {MAX_MAGNITUDE:g}; "
            "send a finite number, or null if missing"
        )
    return readings


def _convert_to_real(index: int, value: Any) -> Any:
    if isinstance(value, complex | np.number):
        return value.real
    if type(value) not in _READING_TYPES:
        type_name = "text" if isinstance(value, str) else f"a {type(value).__name__}"
        raise ValueError(f"reading {index} is {type_name}; send a number, or null if missing")
    return value


Readings = Annotated[
    Array,
    PlainValidator(parse_readings),
    PlainSerializer(lambda readings: readings),
    WithJsonSchema(
        {"type": "array", "items": {"type": ["number", "null"]}, "maxItems": MAX_READINGS}
    ),
]


class Sampling(StrictModel):
    samples: int = Field(1000, ge=2, le=MAX_SAMPLES, strict=True)
    """The number of posterior samples."""
    seed: int = Field(0, ge=0, lt=2**63, strict=True)
    """The same request and seed give the same result."""


class Setup(Sampling):
    """The imaging options that stay constant from frame to frame."""

    rig: RigField | None = None
    """A preset's name or a rig object. The absolute models have their own."""
    reference: Readings | None = None
    """The frame that a difference model images against."""
    grid: int = Field(64, ge=8, le=MAX_GRID, strict=True)
    """Pixels along each side of the images."""
    include: tuple[Literal["samples", "sample_images"], ...] = Field((), max_length=2)
    """Optional parts of the result."""
    threshold: float | None = Field(None, gt=0, le=1e6, strict=True)
    """For `lognormal`, the conductivity above which a pixel is an inclusion (default 1.1)."""
    noise: float | None = Field(None, ge=1e-4, le=0.2, strict=True)
    """For a difference model, the relative noise level. Chosen from each frame by default."""
    calibration: Literal["auto", "overall", "per-reading"] = "auto"
    """For a difference model, how the reference scales the readings."""


class RefineOptions(StrictModel):
    """Options for correcting the flow's samples by MCMC."""

    method: Literal["auto", "imh", "pcn", "rwmh", "dram"] = "auto"
    """`auto` runs IMH, and continues with pCN chains if the effective sample size is too low."""
    proposals: int = Field(10_000, ge=100, le=MAX_PROPOSALS, strict=True)
    """The number of flow samples to evaluate as IMH proposals."""
    max_seconds: float = Field(15.0, ge=0.5, le=MAX_REFINE_SECONDS, strict=True)
    """The time limit of the computation, in seconds."""


class PosteriorRequest(Setup):
    voltages: Readings
    """One frame, in the rig's order; null is a missing reading."""


class RefineRequest(PosteriorRequest, RefineOptions):
    pass
