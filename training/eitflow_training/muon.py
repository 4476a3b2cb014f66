"""The Muon optimizer (Jordan et al.): momentum, with each matrix update nearly orthogonalized.

`torch.optim.Muon` always computes in bfloat16, which is 30 times slower on a CPU that lacks it.
"""

from itertools import groupby
from typing import Any, cast

import torch
from torch import Tensor

from eitflow.flows.flow import supports_bfloat16

MOMENTUM, WEIGHT_DECAY = 0.95, 0.01
_ADAM_RMS = 0.2  # matches Adam's update size, so that one learning rate serves both optimizers
_ITERATION_COUNT, _QUINTIC_COEFFICIENTS = 5, (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        # Matrices of one shape are updated together, in a fraction of the kernel launches.
        for shape, group_matrices in groupby(sorted(group["params"], key=Tensor.size), Tensor.size):
            matrices = list(group_matrices)
            directions = orthogonalize_matrices(self._update_momenta(matrices))
            updates = _ADAM_RMS * max(shape) ** 0.5 * directions.float().contiguous()
            updates.add_(torch.stack(matrices), alpha=WEIGHT_DECAY).mul_(group["lr"])
            torch._foreach_sub_(matrices, updates.unbind())

    def _update_momenta(self, matrices: list[Tensor]) -> Tensor:
        """Return the Nesterov gradients of `matrices`, (matrix, row, column)."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        momenta = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
        gradients = [cast(Tensor, matrix.grad) for matrix in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        return torch.stack(gradients).lerp_(torch.stack(momenta), MOMENTUM)


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Move the singular values of `matrices`, (matrix, row, column), to about 1.

    The Newton–Schulz iteration leaves the singular vectors unchanged.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    x: Tensor = matrices.bfloat16() if supports_bfloat16(matrices) else matrices
    x, (a, b, c) = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7), _QUINTIC_COEFFICIENTS
    for _ in range(_ITERATION_COUNT):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
