"""A flow's inference graphs, as modules that are exported to ONNX or run by the torch engine."""

import safetensors.torch
import torch
from torch import Tensor, nn

from eitflow.bundles.bundle import BATCH, DENSITY, SAMPLER, WEIGHTS, Bundle
from eitflow.flows.build import build_flow
from eitflow.flows.dual import Dual
from eitflow.flows.flow import Flow


class SamplerGraph(nn.Module):
    """Samples one frame: features (1, feature), noise (sample, latent) -> (sample, latent)."""

    output_names: tuple[str, ...] = ("draws",)

    def __init__(self, flow: Flow) -> None:
        super().__init__()
        self.flow = flow

    def forward(self, features: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        x = self.flow.sample(features, noise[:, : self.flow.dimension])
        return (_append_prior_dimensions(x, noise),)


class BatchGraph(SamplerGraph):
    """Samples several frames with the same noise: (frame, feature) -> (frame, sample, latent)."""

    def forward(self, features: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        sample_frame = super().forward
        sample_frames = torch.vmap(lambda frame: sample_frame(frame[None], noise))
        samples: tuple[Tensor, ...] = sample_frames(features)
        return samples


class DensityGraph(SamplerGraph):
    """Adds the Jacobian of the discretized map, so the density is exact for any step count."""

    output_names = ("draws", "jacobians", "log_share")

    def forward(self, features: Tensor, noise: Tensor) -> tuple[Tensor, ...]:
        x = self.flow.transport(features, Dual.from_variable(noise[:, : self.flow.dimension]))
        return (
            _append_prior_dimensions(x.value, noise),
            x.jacobians,
            self.flow.compute_log_fold_probability(features, x.value),
        )


GRAPH_CLASSES = {SAMPLER: SamplerGraph, BATCH: BatchGraph, DENSITY: DensityGraph}
"""Keyed by the graph's file name in a bundle."""


def load_flow(bundle: Bundle) -> Flow:
    """Build the flow of `bundle` and load its trained weights."""
    flow = build_flow(bundle.manifest)
    flow.load_state_dict(safetensors.torch.load(bundle.read(WEIGHTS)))
    return flow


def _append_prior_dimensions(x: Tensor, noise: Tensor) -> Tensor:
    """Append the columns of `noise` beyond the flow's dimension, which keep their prior."""
    learned_count = x.shape[1]
    return x if learned_count == noise.shape[1] else torch.cat([x, noise[:, learned_count:]], 1)
