"""The state of parallel chains, and the Metropolis–Hastings test that all kernels share."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask

LogLikelihood = Callable[[Array], Array]
"""(sample, dimension) -> (sample,), at a cost of one forward solve per sample."""


class LikelihoodGradient(Protocol):
    """The gradient of an approximation of the log-likelihood."""

    error: float
    """The standard deviation of the approximation's error over the posterior."""

    def __call__(self, latents: Array) -> Array:
        """(sample, dimension) -> (sample, dimension)"""


class ChainState(NamedTuple):
    x: Array
    """(chain, dimension)"""
    log_likelihood: Array
    """(chain,)"""

    @classmethod
    def from_positions(cls, x: Array, log_likelihood: LogLikelihood) -> Self:
        return cls(x, log_likelihood(x).astype(np.float64))

    @property
    def log_posterior(self) -> Array:
        return self.log_likelihood - compute_half_squared_norm(self.x)

    def sample_noise(self, rng: np.random.Generator) -> Array:
        """Return standard normal noise, (chain, dimension)."""
        return rng.standard_normal(self.x.shape, dtype=np.float32)

    def select_chains(self, indices: Indices | Mask) -> "ChainState":
        return ChainState(self.x[indices], self.log_likelihood[indices])

    def replace_chains(self, indices: Indices | Mask, replacement: "ChainState") -> "ChainState":
        """Return a copy in which the chains at `indices` have the states of `replacement`."""
        x, log_likelihood = self.x.copy(), self.log_likelihood.copy()
        x[indices], log_likelihood[indices] = replacement
        return ChainState(x, log_likelihood)

    def apply_accepted(self, candidate: "ChainState", is_accepted: Mask) -> "KernelStep":
        """Move the chains that `is_accepted` selects to their states in `candidate`."""
        state = self.replace_chains(is_accepted, candidate.select_chains(is_accepted))
        return KernelStep(state, float(is_accepted.mean()), len(is_accepted))


class KernelStep(NamedTuple):
    state: ChainState
    acceptance: float
    """The fraction of first-stage proposals that were accepted."""
    solve_count: int


def compute_half_squared_norm(x: Array) -> Array:
    """Return |`x`|² / 2 over the last axis, in float64."""
    half_norm: Array = np.einsum("...d,...d->...", x, x, dtype=np.float64) / 2
    return half_norm


def accept_proposals(rng: np.random.Generator, log_ratio: Array) -> Mask:
    """Return a mask that is true with probability min(1, exp(`log_ratio`)), and false for NaN."""
    return -rng.standard_exponential(len(log_ratio)) < log_ratio
