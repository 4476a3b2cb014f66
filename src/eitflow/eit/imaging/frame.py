"""A frame's data between the steps of inference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eitflow.inference.adapter import EncodedObservation
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import DetectedObject, FrameWarning, Interval, Layout

MEAN_SAMPLE_COUNT = 128


class FitMeasures(NamedTuple):
    """How well an image explains the change in a frame."""

    error: float = 0.0
    """The unexplained fraction of the change, which the fit check compares with its tolerance."""
    amplitude: float = 1.0
    """The norm of the measured change divided by that of the predicted one."""


@dataclass(frozen=True)
class FrameFeatures(EncodedObservation):
    """A frame as the network's input, with the normalization that decoding must undo."""

    symmetry_index: int = 0
    """The symmetry that mapped the frame to its canonical orientation."""
    check_fit: "Callable[[ImageStatistics], list[FrameWarning]] | None" = None
    """Warns if the frame's posterior does not explain it."""
    measure_fit: Callable[[Array], FitMeasures] | None = None
    """Compares the frame with the readings of its posterior's mean parameters."""
    scale: float = 1.0
    """The signed amplitude by which the frame, and therefore its samples, were divided."""


@dataclass(frozen=True)
class ImageStatistics:
    """Statistics of a frame's posterior images."""

    maps: dict[str, Array]
    """The result's arrays by field name; an image is (grid, grid), or (z, y, x) in 3D."""
    areas: Array
    """(sample,): the fraction of the body that inclusions cover."""
    signals: dict[str, Interval] | None = None
    layout: Layout | None = None
    """None for the unit disk with the rig's evenly spaced electrodes."""
    objects: list[DetectedObject] | None = None
    mean_parameters: Array | None = None
    """(parameter,): the mean of the leading samples, for the fit check."""
