"""The CUDA-specific operations. Other GPU code calls NumPy functions, which dispatch to CuPy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eitflow.runtime.gpu.batcher import BatchingExecutor

DeviceArray: TypeAlias = Any
"""An array in GPU memory. No operation accepts both device and host arrays."""


class Gpu(BatchingExecutor):
    """One GPU. CUDA graphs are not thread-safe, so all its work runs on the executor's thread."""

    device_type = "cuda"
    warp_size = 32
    min_solver_batch_size = 1024
    """A solver call has a high fixed cost, so smaller batches run on the CPU."""

    def __init__(self, array_module: Any) -> None:
        """Allocate device arrays with `array_module`: CuPy, or a fake of it."""
        super().__init__()
        self._array_module = array_module

    @property
    def name(self) -> str:
        properties = self.run(lambda: self._array_module.cuda.runtime.getDeviceProperties(0))
        return str(properties["name"].decode())

    def allocate_zeros(self, *shape: int) -> DeviceArray:
        """Return a float32 device array of `shape`, filled with zeros."""
        return self.run(lambda: self._array_module.zeros(shape, np.float32))

    def copy_to_device(self, array: NDArray[Any]) -> DeviceArray:
        """Return a contiguous device copy of `array`, with floats converted to float32."""
        array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        return self.run(lambda: self._array_module.array(array))

    def copy_to_host(self, array: DeviceArray) -> NDArray[Any]:
        """Return a host copy of `array`, once the kernels that write it have finished."""
        host_array: NDArray[Any] = self.run(lambda: self._array_module.asnumpy(array))
        return host_array

    def copy_all_to_device(self, arrays: Sequence[NDArray[Any]]) -> list[DeviceArray]:
        """Copy float `arrays` to the device in one transfer. Call it on the GPU's thread."""
        packed = np.concatenate([array.ravel() for array in arrays], dtype=np.float32)
        return list(_unpack_arrays(self.copy_to_device(packed), arrays))

    def copy_all_to_host(self, arrays: Sequence[DeviceArray]) -> list[NDArray[Any]]:
        """Copy `arrays` to the host in one transfer. Call it on the GPU's thread.

        They travel as float32, which is exact for integers up to 2²⁴.
        """
        packed = self.allocate_zeros(sum(array.size for array in arrays))
        for view, array in zip(_unpack_arrays(packed, arrays), arrays, strict=True):
            view[...] = array
        views = _unpack_arrays(self.copy_to_host(packed), arrays)
        return [view.astype(array.dtype) for view, array in zip(views, arrays, strict=True)]

    def wrap_tensor(self, tensor: Any) -> DeviceArray:
        """Return a device array that shares the memory of another library's `tensor`."""
        return self._array_module.from_dlpack(tensor)

    def get_address(self, array: DeviceArray) -> int:
        """Return the device pointer to the first element of `array`."""
        return int(array.data.ptr)

    def synchronize(self) -> None:
        """Wait for every stream: CuPy, numba and torch share one, and ONNX Runtime has its own."""
        self._array_module.cuda.runtime.deviceSynchronize()

    def launch(
        self, body: Callable[..., None], block_count: int, thread_count: int, *arguments: Any
    ) -> None:
        """Call `body(block, thread, thread_count, *arguments)` on every thread of every block.

        `body` is a `jit_compile` function that does not allocate.
        """
        kernel = self._compile_kernel(body)
        kernel[block_count, thread_count](tuple(map(self._convert_argument, arguments)))

    def _compile_kernel(self, body: Callable[..., None]) -> Any:
        from eitflow.runtime.gpu.kernels import compile_kernel

        return compile_kernel(body)

    def _convert_argument(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return value._make(map(self._convert_argument, value))  # type: ignore[attr-defined]
        is_array = isinstance(value, self._array_module.ndarray)
        return self._to_numba_array(value) if is_array else value

    def _to_numba_array(self, array: DeviceArray) -> Any:
        from numba import cuda

        return cuda.as_cuda_array(array, sync=False)


def _unpack_arrays(packed: Any, templates: Sequence[Any]) -> Iterator[Any]:
    """Yield consecutive views of the flat array `packed`, with the shapes of `templates`."""
    start = 0
    for template in templates:
        yield packed[start : start + template.size].reshape(template.shape)
        start += template.size
