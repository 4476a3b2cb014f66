"""A Gaussian approximation of the posterior, N(μ, (UᵀU)⁻¹), with U upper triangular."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from eitflow.flows.dual import State, apply_linear
from eitflow.flows.flow import autocast_bfloat16


class ConditionalGaussian(NamedTuple):
    """U = diag(exp(log_scale)) (I + coupling); every field has a leading frame axis."""

    mean: Tensor
    log_scale: Tensor
    coupling: Tensor | None

    def whiten(self, x: Tensor) -> Tensor:
        """Return U(x − μ) for `x` of shape (frame, sample, dimension)."""
        offset = x - self.mean[:, None]
        if self.coupling is not None:
            offset = offset + offset @ self.coupling.mT
        return offset * self.log_scale.exp()[:, None]

    def whiten_gradient(self, gradient: Tensor) -> Tensor:
        """Convert a `gradient` with respect to x, (frame, dimension), to one with respect to z."""
        if self.coupling is not None:
            gradient = torch.linalg.solve_triangular(
                self.coupling, gradient[:, None], upper=True, left=False, unitriangular=True
            )[:, 0]
        return gradient * (-self.log_scale).exp()

    def unwhiten(self, z: State) -> State:
        """Return μ + U⁻¹z for `z` of shape (sample, dimension), for the first frame."""
        scale = (-self.log_scale).exp()
        if self.coupling is None:
            return z * scale + self.mean
        return apply_linear(z, invert_unit_triangular(self.coupling[0]) * scale, self.mean[0])


class GaussianHead(nn.Module):
    def __init__(self, feature_count: int, width: int, dimension: int, *, full: bool) -> None:
        super().__init__()
        self.skip = nn.Linear(feature_count, dimension, bias=False)
        self.diagonal = nn.Linear(width, 2 * dimension)
        rows, columns = torch.triu_indices(dimension, dimension, 1)
        self.coupling = nn.Linear(width, len(rows)) if full and len(rows) else None
        self.upper_indices = nn.Buffer(rows * dimension + columns, persistent=False)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor, context: Tensor) -> ConditionalGaussian:
        mean, log_scale = self.diagonal(context).chunk(2, dim=1)
        dimension, coupling = mean.shape[1], None
        if self.coupling is not None:
            flat = mean.new_zeros(len(mean), dimension**2)
            with autocast_bfloat16(context):
                entries = self.coupling(context).to(flat.dtype)
            flat = flat.scatter(1, self.upper_indices.expand_as(entries), entries)
            coupling = flat.unflatten(1, (dimension, dimension))
        return ConditionalGaussian(mean + self.skip(features), log_scale, coupling)


def invert_unit_triangular(strict_upper: Tensor) -> Tensor:
    """Return (I + `strict_upper`)⁻¹ using only products, as ONNX has no triangular solve.

    Each level merges adjacent diagonal blocks: [[A, B], [0, C]]⁻¹ = [[A⁻¹, −A⁻¹BC⁻¹], [0, C⁻¹]].
    """
    index = torch.arange(len(strict_upper), device=strict_upper.device)
    inverse = torch.eye(len(strict_upper), dtype=strict_upper.dtype, device=strict_upper.device)
    for level in range((len(strict_upper) - 1).bit_length()):
        block = index // 2**level
        is_joined = (block[:, None] % 2 == 0) & (block[:, None] + 1 == block)
        inverse = inverse - inverse @ (strict_upper * is_joined) @ inverse
    return inverse
