"""Terms of zero mean that cancel most of the sampling noise in a whitened flow's loss.

They follow from Stein's identity for s, the gradient of the log posterior density with respect to
the residual z₁. If the Gaussian head is exact, then s = −z₁, and no noise is left.
"""

from typing import NamedTuple, Self

from torch import Tensor


class ControlVariate(NamedTuple):
    gradients: Tensor
    """s, (example, dimension)."""
    weights: Tensor
    """(dimension,), from 0 to 1."""

    @classmethod
    def fit(cls, gradients: Tensor) -> Self:
        """Choose the weights that minimize the variance of z₁ + weight × s, as E[z₁ s] = −1."""
        return cls(gradients, 1 / gradients.square().mean(dim=0).clamp(min=1))

    def compute_head_term(self, z1: Tensor, log_scale: Tensor) -> Tensor:
        """Return a scalar of value 0, whose derivative by the head's weights has zero mean."""
        term = (self.weights * (self.gradients * z1 + log_scale)).mean()
        return term - term.detach()

    def compute_velocity_term(self, z0: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        """Return a term of the velocity's target, with zero mean given `cos` `z0` + `sin` z₁."""
        return self.weights * (cos * self.gradients + sin * z0)
