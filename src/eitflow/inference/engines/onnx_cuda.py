"""ONNX Runtime on the GPU: inputs and outputs are bound once, and each run is a CUDA graph."""

from functools import partial
from typing import Any

import numpy as np

from eitflow.bundles.bundle import DENSITY, Bundle
from eitflow.inference.engines.cuda_graph import GpuEngine, ReplayFunction
from eitflow.inference.engines.onnx_sessions import (
    SAMPLE_AXIS,
    create_session_options,
    freeze_graph,
    import_onnxruntime,
)
from eitflow.inference.engines.protocol import GRAPH_SAMPLE_COUNT
from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu import DeviceArray, Gpu

CUDA_PROVIDER = "CUDAExecutionProvider"
MISSING_PROVIDER_MESSAGE = (
    "it requires onnxruntime-gpu, from eitflow's [gpu] extra, with no onnxruntime beside it"
)


def open_cuda_engine(gpu: Gpu, bundle: Bundle) -> GpuEngine:
    """Open `bundle` on ONNX Runtime's CUDA provider."""
    return GpuEngine("cuda", gpu, bundle, partial(capture_cuda_graph, gpu, bundle))


def capture_cuda_graph(
    gpu: Gpu, bundle: Bundle, graph_name: str, features: DeviceArray, noise: DeviceArray
) -> ReplayFunction:
    """Bind the graph `graph_name` to the buffers `features` and `noise` on the CUDA provider."""
    # The density's kernels are large, so a CUDA graph gains nothing. TF32 is too coarse for it.
    options = {"use_tf32": 0, "enable_cuda_graph": int(graph_name != DENSITY)}
    session = create_gpu_session(bundle, graph_name, CUDA_PROVIDER, options)
    return bind_buffers(gpu, session, features, noise)


def has_provider(provider: str) -> bool:
    """Return whether the installed ONNX Runtime was built with the execution `provider`."""
    return provider in import_onnxruntime().get_available_providers()


def create_gpu_session(
    bundle: Bundle, graph_name: str, provider: str, provider_options: dict[str, Any]
) -> Any:
    """Return a session that runs every node on `provider`, with all CPU fallbacks disabled."""
    graph = freeze_graph(bundle, graph_name)
    if b"SplitToSequence" in graph:
        raise EngineError(
            f"{graph_name} is from release 0.1 and has sequence operators, which run only on the "
            f"CPU; write it again with `eitflow export {bundle.manifest.name}`"
        )
    if not has_provider(provider):
        raise EngineError(MISSING_PROVIDER_MESSAGE)
    onnxruntime = import_onnxruntime()
    onnxruntime.preload_dlls()
    options = create_session_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    providers = [(provider, provider_options)]
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)
    if session.get_providers()[0] != provider:
        raise EngineError(f"ONNX Runtime could not load its {provider}")
    return session


def bind_buffers(
    gpu: Gpu, session: Any, features: DeviceArray, noise: DeviceArray
) -> ReplayFunction:
    """Bind `session` to the buffers `features` and `noise`, and to new output buffers."""

    def describe_buffer(array: DeviceArray) -> tuple[Any, ...]:
        return gpu.device_type, 0, np.float32, array.shape, gpu.get_address(array)

    binding, outputs = session.io_binding(), []
    binding.bind_input("features", *describe_buffer(features))
    binding.bind_input("noise", *describe_buffer(noise))
    for output in session.get_outputs():
        shape = (GRAPH_SAMPLE_COUNT if size == SAMPLE_AXIS else size for size in output.shape)
        outputs.append(gpu.allocate_zeros(*shape))
        binding.bind_output(output.name, *describe_buffer(outputs[-1]))

    def replay_graph() -> list[DeviceArray]:
        gpu.synchronize()
        session.run_with_iobinding(binding)
        gpu.synchronize()
        return outputs

    return replay_graph
