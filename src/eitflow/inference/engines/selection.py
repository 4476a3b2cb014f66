"""Opening an engine by name."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from eitflow.bundles import Bundle
from eitflow.inference.engines.cuda_graph import GpuEngine
from eitflow.inference.engines.gaussian import GaussianEngine
from eitflow.inference.engines.onnx_cuda import (
    CUDA_PROVIDER,
    MISSING_PROVIDER_MESSAGE,
    has_provider,
    open_cuda_engine,
)
from eitflow.inference.engines.protocol import Engine, EngineName
from eitflow.inference.engines.tensorrt import build_cache, is_cached, open_tensorrt_engine
from eitflow.runtime.errors import BundleError, EngineError, InputError
from eitflow.runtime.gpu import Gpu, find_gpu, require_gpu


def open_engine(bundle: Bundle, name: EngineName = "auto") -> Engine:
    """Open `bundle` on the engine `name`, or raise `EngineError`.

    "auto" selects the fastest engine that works. No other name falls back to another engine.
    A Gaussian model has no network, so it runs on the CPU for every `name`.
    """
    if name not in ("auto", "cpu", *_GPU_ENGINES):
        raise InputError(f"unknown engine {name!r}; choose auto, cpu, {', '.join(_GPU_ENGINES)}")
    if not bundle.manifest.recipe.is_trained:
        return GaussianEngine()
    if name == "auto":
        return _open_fastest_engine(bundle)
    if name == "cpu":
        return _open_cpu_engine(bundle)
    with _translate_errors(name, bundle):
        return _GPU_ENGINES[name](require_gpu(), bundle)


def build_tensorrt_cache(bundle: Bundle) -> Path:
    """Build the TensorRT engines of `bundle` for this GPU, and return their directory."""
    bundle.manifest.recipe.require_network()
    with _translate_errors("tensorrt", bundle):
        return build_cache(require_gpu(), bundle)


def _open_fastest_engine(bundle: Bundle) -> Engine:
    for name in _iter_installed_gpu_engines(bundle):
        try:
            return open_engine(bundle, name)
        except EngineError as error:
            warnings.warn(f"{error}; trying the next engine", stacklevel=3)
    return _open_cpu_engine(bundle)


def _iter_installed_gpu_engines(bundle: Bundle) -> Iterator[EngineName]:
    if (gpu := find_gpu()) is None:
        return
    if is_cached(gpu, bundle):
        yield "tensorrt"
    if has_provider(CUDA_PROVIDER):
        yield "cuda"
    else:  # The text names no model, so that Python shows it once per process.
        warnings.warn(f"skipping the cuda engine: {MISSING_PROVIDER_MESSAGE}", stacklevel=1)
    if find_spec("torch"):
        yield "torch"


def _open_cpu_engine(bundle: Bundle) -> Engine:
    # A gateway imports this module, and must not load numba.
    from eitflow.inference.engines.program.engine import open_cpu_engine

    return open_cpu_engine(bundle)


def _open_torch_engine(gpu: Gpu, bundle: Bundle) -> GpuEngine:
    from eitflow.inference.engines.torch_cuda import open_torch_engine  # torch is optional

    return open_torch_engine(gpu, bundle)


_GPU_ENGINES = {
    "cuda": open_cuda_engine,
    "tensorrt": open_tensorrt_engine,
    "torch": _open_torch_engine,
}


@contextmanager
def _translate_errors(engine_name: str, bundle: Bundle) -> Iterator[None]:
    """Raise any failure as `EngineError`: the GPU libraries share no base exception."""
    try:
        yield
    except BundleError:
        raise
    except Exception as error:
        raise EngineError(
            f"the {engine_name} engine cannot run here for {bundle.manifest.name}: {error}"
        ) from error
