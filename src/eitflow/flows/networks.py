"""The whitened flow's networks: an encoder run per frame, a velocity per sample and RK4 stage."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from eitflow.flows.dual import State, apply_linear, apply_silu
from eitflow.flows.flow import autocast_bfloat16
from eitflow.flows.module_list import TypedModuleList

_TIME_FREQUENCY_COUNT = 4


class ResidualBlock(nn.Module):
    """The two layers of a residual branch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = nn.Linear(width, width)
        self.outer = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.outer.weight)


class ContextEncoder(nn.Module):
    """(frame, feature) -> (frame, width)."""

    def __init__(self, feature_count: int, width: int, block_count: int) -> None:
        super().__init__()
        self.input_layer = nn.Linear(feature_count, width)
        self.blocks = TypedModuleList[ResidualBlock](
            ResidualBlock(width) for _ in range(block_count)
        )

    def forward(self, features: Tensor) -> Tensor:
        h: Tensor = self.input_layer(features)
        with autocast_bfloat16(h):
            for block in self.blocks:
                h = h + block.outer(apply_silu(block.inner(_apply_layer_norm(h))))
        # Scale the context down, so that the heads change no faster than the layers below them.
        return _apply_layer_norm(h) * 0.25


class VelocityNetwork(nn.Module):
    """v(z, t | context), zero at t = 0 and t = 1. Context and time modulate each block (FiLM)."""

    def __init__(self, dimension: int, context_width: int, width: int, block_count: int) -> None:
        super().__init__()
        self.context = nn.Linear(context_width, context_width)
        self.time = nn.Linear(2 * _TIME_FREQUENCY_COUNT, context_width, bias=False)
        self.modulation = nn.Linear(context_width, 2 * block_count * width)
        self.input_layer = nn.Linear(dimension, width, bias=False)
        self.blocks = TypedModuleList[ResidualBlock](
            ResidualBlock(width) for _ in range(block_count)
        )
        self.output_layer = nn.Linear(width, dimension, bias=False)
        nn.init.zeros_(self.output_layer.weight)

    def forward(self, z: State, t: Tensor, context: Tensor) -> State:
        """`z` is (..., sample, dimension); `t` and `context` have one row, or one per sample."""
        phases = t * math.pi * torch.arange(1, _TIME_FREQUENCY_COUNT + 1, device=t.device) / 2
        time_embedding = torch.cat([phases.sin(), phases.cos()], dim=-1)
        with autocast_bfloat16(t):
            condition = self.context(context * 4) + self.time(time_embedding)
            film = self.modulation(functional.silu(condition))
            films = [pair.chunk(2, dim=-1) for pair in film.chunk(len(self.blocks), -1)]
            run = self._run_single_frame if len(film) == 1 else self._run_frame_batch
            return run(z, films) * torch.sin(math.pi * t)

    def _run_frame_batch(self, z: State, films: Sequence[Sequence[Tensor]]) -> State:
        h = apply_linear(z, self.input_layer.weight)
        for block, (scale, shift) in zip(self.blocks, films, strict=True):
            inner = apply_linear(h, block.inner.weight, block.inner.bias) * (1 + scale) + shift
            h = h + apply_linear(apply_silu(inner), block.outer.weight)
        return apply_linear(h, self.output_layer.weight)

    def _run_single_frame(self, z: State, films: Sequence[Sequence[Tensor]]) -> State:
        """Compute the same as `_run_frame_batch` for one frame, with 25% less work per sample.

        h = Ez + Σ Wx is never formed: each layer applied to h is premultiplied into E and every W.
        """
        terms: list[tuple[Tensor, State]] = []

        def project_hidden(weight: Tensor, scale: Tensor | float, bias: Tensor | None) -> State:
            total = apply_linear(z, weight @ self.input_layer.weight * scale, bias)
            for outer, x in terms:
                total = total + apply_linear(x, weight @ outer * scale)
            return total

        for block, (scale, shift) in zip(self.blocks, films, strict=True):
            bias = block.inner.bias * (1 + scale) + shift
            inner = project_hidden(block.inner.weight, 1 + scale.T, bias[0])
            terms.append((block.outer.weight, apply_silu(inner)))
        return project_hidden(self.output_layer.weight, 1, None)


def _apply_layer_norm(h: Tensor) -> Tensor:
    return functional.layer_norm(h, h.shape[-1:])
