"""The requests' optional fields as keyword arguments, for editors and type checkers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from eitflow.rigs import Rig


class _SamplingOptions(TypedDict, total=False):
    samples: int
    seed: int


class _McmcOptions(TypedDict, total=False):
    method: Literal["auto", "imh", "pcn", "rwmh", "dram"]
    proposals: int
    max_seconds: float


class ImagingOptions(_SamplingOptions, total=False):
    rig: str | Mapping[str, Any] | Rig | None
    reference: ArrayLike | None
    grid: int
    include: Sequence[Literal["samples", "sample_images"]]
    threshold: float | None
    noise: float | None
    calibration: Literal["auto", "overall", "per-reading"]


class ImagingRefineOptions(ImagingOptions, _McmcOptions):
    pass


class ProblemOptions(_SamplingOptions, total=False):
    design: ArrayLike | None
    noise: float | None
    boundary: ArrayLike | None


class ProblemRefineOptions(ProblemOptions, _McmcOptions):
    pass
