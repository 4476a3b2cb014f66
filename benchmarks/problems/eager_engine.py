"""An engine that runs a flow in eager torch, for flows used too briefly to be worth exporting."""

import torch

from eitflow.flows.flow import Flow
from eitflow.flows.graphs import DensityGraph, SamplerGraph
from eitflow.inference.engines.protocol import compute_log_density
from eitflow.runtime.arrays import Array


class EagerEngine:
    name, gpu, preferred_batch_size = "eager", None, 128

    def __init__(self, flow: Flow) -> None:
        self._flow = flow

    def sample(self, features: Array, noise: Array) -> Array:
        return _run_graph(SamplerGraph(self._flow), features, noise)[0]

    def sample_with_density(self, features: Array, noise: Array) -> tuple[Array, Array]:
        samples, jacobians, log_fold = _run_graph(DensityGraph(self._flow), features, noise)
        return samples, compute_log_density(noise, jacobians, log_fold)


@torch.no_grad()
def _run_graph(graph: SamplerGraph, features: Array, noise: Array) -> list[Array]:
    return [output.numpy() for output in graph(torch.tensor(features[None]), torch.tensor(noise))]
