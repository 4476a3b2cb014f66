"""The target of MCMC: one observation's exact posterior, in latents with a N(0, I) prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from eitflow.inference.engines import Engine
from eitflow.inference.mcmc.chains import (
    ChainState,
    LikelihoodGradient,
    LogLikelihood,
    compute_half_squared_norm,
)
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks

SLOW_SOLVER_CHAIN_COUNT = 32
"""For a likelihood that solves a mesh: a few long chains pass R-hat before many short ones."""


@dataclass(frozen=True)
class TargetDistribution:
    """The likelihood of one observation, with the flow that approximates its posterior."""

    engine: Engine
    features: Array
    dimension: int
    log_likelihood: LogLikelihood
    monitored_quantities: Callable[[Array], Array]
    """(sample, latent) -> (sample, quantity): a few quantities whose chains must converge."""
    to_latents: Callable[[Array], Array] = np.asarray
    """Maps flow samples to latents. A constant Jacobian determinant must keep density ratios."""
    laplace_proposal: GaussianProposal | None = None
    """The distribution of the flow's latents, if it is exactly Gaussian."""
    chain_count: int = 128
    """The number of local chains. R-hat passes at about 20 effective samples in each."""
    is_scale_invariant: bool = False
    """Whether multiplying the latents by a positive number leaves the likelihood unchanged."""
    create_gradient: Callable[[Array], LikelihoodGradient] | None = None
    """Approximates the likelihood's gradient near the given latents, (sample, latent)."""

    def warm_up(self, rng: Generator, latents: Array) -> None:
        """Load and compile the code of every step, on a batch of `latents`."""
        self.sample_with_log_weights(rng, 1)
        self.log_likelihood(latents)  # A batch has its own kernel.
        if self.create_gradient:
            self.create_gradient(latents)(latents)

    def compute_traces(self, state: ChainState) -> Array:
        """Return the (chain, quantity) values of `state` on which convergence is assessed."""
        density_terms = [state.log_likelihood, compute_half_squared_norm(state.x)]
        return np.column_stack([*density_terms, self.monitored_quantities(state.x)])

    def sample_flow(self, rng: Generator, sample_count: int) -> Array:
        """Return `sample_count` samples from the flow as (sample, latent)."""
        noise = self._sample_noise(rng, sample_count)
        return self.to_latents(self.engine.sample(self.features, noise))

    def sample_with_log_weights(
        self, rng: Generator, sample_count: int
    ) -> tuple[ChainState, Array]:
        """Return `sample_count` flow samples, and log(posterior density / flow density) at each."""

        def sample_chunk(noise: Array) -> Array:
            return np.column_stack(self.engine.sample_with_density(self.features, noise))

        chunk_size = self.engine.preferred_batch_size // 4
        output = map_in_chunks(sample_chunk, self._sample_noise(rng, sample_count), chunk_size)
        latents, log_density = self.to_latents(output[:, :-1].astype(np.float32)), output[:, -1]
        state = ChainState.from_positions(latents, self.log_likelihood)
        return state, state.log_posterior - log_density

    def _sample_noise(self, rng: Generator, sample_count: int) -> Array:
        return rng.standard_normal((sample_count, self.dimension), dtype=np.float32)
