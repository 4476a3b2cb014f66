"""Forward-mode derivatives in plain operators, so that a Jacobian can be exported to ONNX."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Dual:
    """A value with its directional derivatives."""

    value: Tensor
    """(sample, width)"""
    tangents: Tensor
    """(direction, sample, width)"""

    @staticmethod
    def from_variable(value: Tensor) -> "Dual":
        """Make `value`, (sample, width), the independent variable: one tangent per column."""
        identity = torch.eye(value.shape[1], dtype=value.dtype, device=value.device)
        return Dual(value, identity[:, None])

    @property
    def jacobians(self) -> Tensor:
        """(sample, output, input)"""
        return self.tangents.permute(1, 2, 0)

    def __add__(self, other: "Dual | Tensor") -> "Dual":
        if isinstance(other, Dual):
            return Dual(self.value + other.value, self.tangents + other.tangents)
        return Dual(self.value + other, self.tangents)

    def __mul__(self, constant: Tensor | float) -> "Dual":
        return Dual(self.value * constant, self.tangents * constant)


State = TypeVar("State", Tensor, Dual)


def apply_linear(x: State, weight: Tensor, bias: Tensor | None = None) -> State:
    if isinstance(x, Dual):
        return Dual(functional.linear(x.value, weight, bias), functional.linear(x.tangents, weight))
    return functional.linear(x, weight, bias)


def apply_silu(x: State) -> State:
    if isinstance(x, Dual):
        gate = torch.sigmoid(x.value)
        return Dual(x.value * gate, x.tangents * (gate * (1 + x.value * (1 - gate))))
    return functional.silu(x)
