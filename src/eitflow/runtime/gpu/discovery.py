"""Selection of the process's GPU."""

import warnings
from functools import cache
from importlib.util import find_spec

from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu.device import Gpu


@cache
def require_gpu() -> Gpu:
    """Return the first GPU of CUDA_VISIBLE_DEVICES, or raise `EngineError` if it is unusable."""
    if not _is_gpu_available():
        raise EngineError(
            "it requires an NVIDIA GPU with its driver, and eitflow's [gpu] extra instead of [cpu]"
        )
    import cupy

    from eitflow.runtime.gpu.self_test import run_self_test

    gpu = Gpu(cupy)
    try:
        gpu.run(lambda: run_self_test(gpu))
    except Exception as error:
        raise EngineError(f"the GPU failed its self-test ({error!r})") from error
    return gpu


@cache
def find_gpu() -> Gpu | None:
    """Return the GPU, or None if there is none. Warn if one is present but unusable."""
    try:
        return require_gpu() if _is_gpu_available() else None
    except EngineError as error:
        warnings.warn(f"using the CPU, because {error}", stacklevel=2)
        return None


def _is_gpu_available() -> bool:
    if find_spec("cupy") is None:
        return False
    import cupy

    return bool(cupy.cuda.is_available())
