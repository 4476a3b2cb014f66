"""A transformer over a set of observations, after Sherki et al.

It has no positional encoding, so its output is invariant to the order of the rows.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from eitflow.flows.flow import autocast_bfloat16
from eitflow.flows.module_list import TypedModuleList
from eitflow.schemas.recipes import AttentionSpec

_MASKED_LOGIT = -1e4  # gives a padding row zero attention weight


class AttentionLayer(nn.Module):
    def __init__(self, width: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.qkv_projection = nn.Linear(width, 3 * width, bias=False)
        self.output_projection = nn.Linear(width, width, bias=False)
        self.inner = nn.Linear(width, 2 * width)
        self.outer = nn.Linear(2 * width, width, bias=False)
        for branch in (self.output_projection, self.outer):
            nn.init.zeros_(branch.weight)

    def forward(self, h: Tensor, bias: Tensor) -> Tensor:
        """Update `h`, (case, row, width), with `bias`, (case, 1, 1, row), added to the logits."""
        with autocast_bfloat16(h):
            qkv = self.qkv_projection(_apply_rms_norm(h)).unflatten(2, (3, self.head_count, -1))
        queries, keys, values = qkv.to(h.dtype).permute(2, 0, 3, 1, 4)
        weights = (queries @ keys.mT * keys.shape[3] ** -0.5 + bias).softmax(dim=3)
        attended = (weights @ values).transpose(1, 2).flatten(2)
        with autocast_bfloat16(h):
            h = h + self.output_projection.forward(attended)
            hidden = functional.relu(self.inner.forward(_apply_rms_norm(h)))
            return h + self.outer.forward(hidden.square())


class SetEncoder(nn.Module):
    """(case, row × token) -> (case, width). A token starts with 1, or with 0 if it is padding."""

    def __init__(self, spec: AttentionSpec, feature_count: int, row_count: int) -> None:
        super().__init__()
        self.row_count = row_count
        self.input_layer = nn.Linear(feature_count // row_count, spec.width)
        self.layers = TypedModuleList[AttentionLayer](
            AttentionLayer(spec.width, spec.heads) for _ in range(spec.layers)
        )

    def forward(self, features: Tensor) -> Tensor:
        tokens = features.unflatten(1, (self.row_count, -1))
        is_present, h = tokens[..., :1], self.input_layer.forward(tokens)
        bias = (1 - is_present).mT[:, None] * _MASKED_LOGIT
        for layer in self.layers:
            h = layer.forward(h, bias)
        pooled: Tensor = (h * is_present).sum(dim=1) / is_present.sum(dim=1).clamp(min=1)
        return pooled

    def get_hidden_weights(self) -> list[Tensor]:
        return [
            linear.weight
            for layer in self.layers
            for linear in (layer.qkv_projection, layer.output_projection, layer.inner, layer.outer)
        ]


def _apply_rms_norm(h: Tensor) -> Tensor:
    """Normalize the last axis of `h`, using only operators that every engine supports."""
    return h * torch.rsqrt(h.square().mean(dim=-1, keepdim=True) + 1e-6)
