"""Flow matching with one MLP on straight paths, after Blechschmidt et al."""

import torch
from torch import Tensor, nn

from eitflow.flows.dual import State, apply_linear, apply_silu
from eitflow.flows.flow import Flow, autocast_bfloat16
from eitflow.flows.module_list import TypedModuleList
from eitflow.flows.rk4 import integrate_rk4
from eitflow.schemas.recipes import PlainSpec


class PlainFlow(Flow):
    def __init__(self, spec: PlainSpec, feature_count: int, dimension: int) -> None:
        super().__init__()
        self.dimension = dimension
        self.step_count = spec.steps
        self.condition = nn.Linear(feature_count + 1, spec.width)
        self.input_layer = nn.Linear(dimension, spec.width, bias=False)
        self.layers = TypedModuleList[nn.Linear](
            nn.Linear(spec.width, spec.width) for _ in range(spec.layers - 1)
        )
        self.output_layer = nn.Linear(spec.width, dimension)

    def compute_velocity(self, x: State, features: Tensor, t: Tensor) -> State:
        h = apply_linear(x, self.input_layer.weight)
        h = h + self.condition.forward(torch.cat([features, t], dim=1))
        with autocast_bfloat16(t):
            for layer in [*self.layers, self.output_layer]:
                h = apply_linear(apply_silu(h), layer.weight, layer.bias)
        return h

    def compute_loss(self, features: Tensor, x: Tensor) -> Tensor:
        noise, t = torch.randn_like(x), torch.rand_like(x[:, :1])
        return (self.compute_velocity(noise.lerp(x, t), features, t) - (x - noise)).square().mean()

    def transport(self, features: Tensor, noise: State) -> State:
        return integrate_rk4(
            lambda x, t: self.compute_velocity(x, features, features.new_full((1, 1), t)),
            noise,
            self.step_count,
        )

    def get_hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self.layers]
