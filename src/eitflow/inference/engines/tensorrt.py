"""TensorRT through ONNX Runtime. Its engines are slow to build, so they are cached on disk."""

import os
import re
import shutil
from functools import partial
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import mkdtemp

from eitflow.bundles.bundle import DENSITY, Bundle
from eitflow.inference.engines.cuda_graph import GpuEngine, ReplayFunction
from eitflow.inference.engines.onnx_cuda import bind_buffers, capture_cuda_graph, create_gpu_session
from eitflow.inference.engines.onnx_sessions import import_onnxruntime
from eitflow.runtime.disk_cache import get_cache_root
from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu import DeviceArray, Gpu

_LIBRARY_PACKAGE = "tensorrt-cu13-libs"


def open_tensorrt_engine(gpu: Gpu, bundle: Bundle) -> GpuEngine:
    """Open `bundle` on its cached TensorRT engines, or raise `EngineError` if there are none."""
    if not (directory := _get_cache_directory(gpu, bundle)).is_dir():
        raise EngineError(
            f"it is not built yet; run `eitflow export {bundle.manifest.name} --tensorrt`"
        )
    return _create_engine(gpu, bundle, directory)


def is_cached(gpu: Gpu, bundle: Bundle) -> bool:
    """Return whether TensorRT is installed and the engines of `bundle` are built for `gpu`."""
    try:
        return _get_cache_directory(gpu, bundle).is_dir()
    except EngineError:
        return False


def build_cache(gpu: Gpu, bundle: Bundle) -> Path:
    """Build the engines of `bundle`. The returned directory exists only if they match the CPU."""
    directory = _get_cache_directory(gpu, bundle)
    directory.parent.mkdir(parents=True, exist_ok=True)
    staging_directory = Path(mkdtemp(dir=directory.parent))
    try:
        _create_engine(gpu, bundle, staging_directory)
        shutil.rmtree(directory, ignore_errors=True)
        return staging_directory.rename(directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _get_cache_directory(gpu: Gpu, bundle: Bundle) -> Path:
    # An engine is valid only for the GPU model and the library versions that built it.
    try:
        stack = f"{gpu.name} trt {version(_LIBRARY_PACKAGE)} ort {import_onnxruntime().__version__}"
    except PackageNotFoundError:
        raise EngineError("it requires eitflow's [tensorrt] extra") from None
    root = get_cache_root()
    return root / re.sub(r"[^\w.]+", "-", stack) / f"{bundle.manifest.name}-{bundle.manifest.hash}"


def _create_engine(gpu: Gpu, bundle: Bundle, directory: Path) -> GpuEngine:
    os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")  # The provider has no option for it.
    import_module("tensorrt_libs")  # This loads the libraries, which ONNX Runtime cannot locate.
    return GpuEngine("tensorrt", gpu, bundle, partial(_capture_graph, gpu, bundle, directory))


def _capture_graph(
    gpu: Gpu,
    bundle: Bundle,
    directory: Path,
    graph_name: str,
    features: DeviceArray,
    noise: DeviceArray,
) -> ReplayFunction:
    if graph_name == DENSITY:  # Its large matrix products gain little from a long build.
        return capture_cuda_graph(gpu, bundle, graph_name, features, noise)
    options = {
        "trt_cuda_graph_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(directory),
        "trt_engine_cache_prefix": Path(graph_name).stem,
    }
    session = create_gpu_session(bundle, graph_name, "TensorrtExecutionProvider", options)
    return bind_buffers(gpu, session, features, noise)
