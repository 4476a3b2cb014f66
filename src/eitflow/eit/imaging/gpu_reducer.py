"""What a model kind supplies so that its samples are reduced to images on the GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import DeviceArray


@dataclass(frozen=True)
class GpuImageReducer:
    get_transform: Callable[[FrameFeatures], Array]
    """Returns the matrix that maps a frame's samples to parameters, (dimension, parameter)."""
    reduce_statistics: Callable[[DeviceArray], Sequence[DeviceArray]]
    """Reduces (sample, parameter) to the few small arrays that are copied to the host."""
    build_images: Callable[..., ImageStatistics]
    """Takes the host copies of those arrays as its arguments."""
    inflation_factor: float = 1.0
    """Scales the samples about their mean, before the transform."""
