"""NVIDIA GPU support: CuPy holds the arrays, and numba compiles the CPU's loops as kernels.

Importing this package loads neither library.
"""

from eitflow.runtime.gpu.device import DeviceArray, Gpu
from eitflow.runtime.gpu.discovery import find_gpu, require_gpu

__all__ = ["DeviceArray", "Gpu", "find_gpu", "require_gpu"]
