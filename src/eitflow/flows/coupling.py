"""Additive couplings that straighten a curved posterior before a Gaussian is fitted to it.

The data tightly constrain a few functions of x, such as an inclusion's area, whose level sets are
curved. Each coupling shifts a group of leading dimensions by a learned function of all later ones.
This preserves volume, so the Gaussian's likelihood trains it, and it inverts in one pass.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from eitflow.flows.dual import State, apply_linear, apply_silu
from eitflow.flows.flow import autocast_bfloat16
from eitflow.flows.module_list import TypedModuleList


class AdditiveCoupling(nn.Module):
    """Shifts the dimensions in [`start`, `stop`) by a function of those from `stop` on."""

    def __init__(
        self, start: int, stop: int, dimension: int, context_width: int, width: int
    ) -> None:
        super().__init__()
        index = torch.arange(dimension)
        self.input_mask = nn.Buffer((index >= stop).float(), persistent=False)
        self.output_mask = nn.Buffer(((index >= start) & (index < stop)).float(), persistent=False)
        self.context = nn.Linear(context_width, 2 * width)
        self.input_layer = nn.Linear(dimension, width, bias=False)
        self.hidden = nn.Linear(width, width)
        self.output_layer = nn.Linear(width, dimension, bias=False)
        nn.init.zeros_(self.output_layer.weight)

    def compute_shift(self, x: State, context: Tensor) -> State:
        """`x` is (..., sample, dimension); `context` has one row, or one per sample."""
        with autocast_bfloat16(context):
            bias, gain = self.context.forward(context * 4).chunk(2, dim=-1)
            h = apply_silu(apply_linear(x, self.input_layer.weight * self.input_mask) + bias)
            h = apply_silu(apply_linear(h, self.hidden.weight, self.hidden.bias)) * (1 + gain)
            return apply_linear(h, self.output_layer.weight * (0.1 * self.output_mask[:, None]))


class CouplingStack(TypedModuleList[AdditiveCoupling]):
    """One coupling for each group of dimensions; the groups end at the indices in `splits`."""

    def __init__(
        self, splits: tuple[int, ...], dimension: int, context_width: int, width: int
    ) -> None:
        super().__init__(
            AdditiveCoupling(start, stop, dimension, context_width, width)
            for start, stop in pairwise((0, *splits))
        )

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        """Map the parameters `x` to the coordinates in which the Gaussian is fitted."""
        for coupling in self:
            x = x - coupling.compute_shift(x, context)
        return x

    def inverse(self, x: State, context: Tensor) -> State:
        for coupling in reversed(list(self)):
            x = x + coupling.compute_shift(x, context)
        return x
