"""The torch flow on the GPU, built from a bundle's weights. Each run is a CUDA graph."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from eitflow.bundles import Bundle
from eitflow.flows.cuda_capture import WARM_UP_COUNT, capture_graph, run_on_side_stream
from eitflow.flows.graphs import GRAPH_CLASSES, load_flow
from eitflow.inference.engines.cuda_graph import GpuEngine, ReplayFunction
from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu import DeviceArray, Gpu


def open_torch_engine(gpu: Gpu, bundle: Bundle, *, eager: bool = False) -> GpuEngine:
    """Open `bundle` in torch. With `eager`, launch each operator instead of a CUDA graph."""
    if gpu.device_type == "cuda" and not torch.cuda.is_available():
        raise EngineError(f"torch {torch.__version__} finds no GPU; install a build for CUDA")
    flow = load_flow(bundle)

    def capture_module(
        graph_name: str, features: DeviceArray, noise: DeviceArray
    ) -> ReplayFunction:
        # Disabling gradients also disables the flow's bfloat16 autocast.
        forward = torch.no_grad()(GRAPH_CLASSES[graph_name](flow.to(gpu.device_type)).forward)
        run = partial(forward, from_dlpack(features), from_dlpack(noise))
        return (lambda: list(map(gpu.wrap_tensor, run()))) if eager else _capture_calls(gpu, run)

    return GpuEngine("torch", gpu, bundle, capture_module)


def _capture_calls(gpu: Gpu, run: Callable[[], Sequence[Tensor]]) -> ReplayFunction:
    for _ in range(WARM_UP_COUNT):
        run_on_side_stream(run)
    graph, tensors = capture_graph(run)
    outputs = list(map(gpu.wrap_tensor, tensors))

    def replay_graph() -> list[DeviceArray]:
        graph.replay()
        return outputs

    return replay_graph
