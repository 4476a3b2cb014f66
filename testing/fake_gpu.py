"""A fake GPU, with which the GPU code runs on any machine.

Kernels run in numba's CUDA simulator. Device arrays are NumPy arrays that raise if they are mixed
with host arrays, as CuPy's do, or are accessed from any thread but the GPU's.
"""

import sys
import threading
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.cuda.simulator.kernel import FakeCUDAKernel

from eitflow.bundles import Bundle
from eitflow.inference.engines import GpuEngine
from eitflow.inference.engines.onnx_cuda import bind_buffers
from eitflow.inference.engines.onnx_sessions import (
    CPU_PROVIDERS,
    create_session_options,
    freeze_graph,
    import_onnxruntime,
)
from eitflow.runtime.gpu import Gpu
from eitflow.runtime.gpu.batcher import THREAD_NAME
from eitflow.runtime.gpu.kernels import wrap_kernel_body


class FakeDeviceArray(np.ndarray):
    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return _wrap_arrays(
            getattr(ufunc, method)(*_unwrap_arrays(inputs), **_unwrap_arrays(options))
        )

    def __array_function__(self, function: Any, _: Any, inputs: Any, options: Any) -> Any:
        return _wrap_arrays(function(*_unwrap_arrays(inputs), **_unwrap_arrays(options)))

    def __setitem__(self, index: Any, value: Any) -> None:
        _unwrap_arrays(self)[index] = _unwrap_arrays(value)


def _unwrap_arrays(value: Any) -> Any:
    if isinstance(value, FakeDeviceArray):
        if threading.current_thread().name != THREAD_NAME:
            raise RuntimeError(f"a device array was accessed outside the thread {THREAD_NAME!r}")
        return value.view(np.ndarray)
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was passed where CuPy requires a device array")
    if isinstance(value, dict):
        return {name: _unwrap_arrays(item) for name, item in value.items()}
    return type(value)(map(_unwrap_arrays, value)) if type(value) in (list, tuple) else value


def _wrap_arrays(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_wrap_arrays, value))
    return value.view(FakeDeviceArray) if isinstance(value, np.ndarray) else value


class FakeGpu(Gpu):
    device_type = "cpu"
    name = "fake GPU"
    warp_size = 2  # The simulator starts a Python thread for each CUDA thread.
    min_solver_batch_size = 1

    def __init__(self) -> None:
        fake_cupy = SimpleNamespace(
            ndarray=np.ndarray,
            zeros=lambda *arguments: _wrap_arrays(np.zeros(*arguments)),
            array=lambda array: _wrap_arrays(np.array(array)),
            asnumpy=lambda array: np.array(_unwrap_arrays(array)),
            from_dlpack=lambda tensor: _wrap_arrays(np.from_dlpack(tensor)),
        )
        super().__init__(fake_cupy)

    def get_address(self, array: FakeDeviceArray) -> int:
        return array.ctypes.data

    def synchronize(self) -> None:
        """Do nothing: every operation is synchronous."""

    def launch(self, *arguments: Any) -> None:
        # The simulator busy-waits while its threads wait for the GIL.
        switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-5)
        try:
            super().launch(*arguments)
        finally:
            sys.setswitchinterval(switch_interval)

    def open_engine(self, bundle: Bundle, name: str = "cuda") -> GpuEngine:
        """Open the eager torch engine, or the cuda engine's frozen graphs on the CPU provider."""
        if name == "torch":
            from eitflow.inference.engines.torch_cuda import open_torch_engine

            return open_torch_engine(self, bundle, eager=True)
        return GpuEngine(name, self, bundle, partial(self._capture_graph, bundle))

    def _capture_graph(
        self, bundle: Bundle, graph_name: str, features: FakeDeviceArray, noise: FakeDeviceArray
    ) -> Any:
        graph, options = freeze_graph(bundle, graph_name), create_session_options()
        session = import_onnxruntime().InferenceSession(graph, options, CPU_PROVIDERS)
        return bind_buffers(self, session, features, noise)

    def _compile_kernel(self, body: Callable[..., None]) -> Any:
        return FakeCUDAKernel(wrap_kernel_body(body), device=False)

    def _to_numba_array(self, array: FakeDeviceArray) -> Any:
        if not array.flags.c_contiguous:
            raise ValueError("kernels are compiled for C-contiguous arrays")
        return _unwrap_arrays(array)
