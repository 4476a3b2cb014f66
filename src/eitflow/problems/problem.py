"""An inverse problem: a recipe's prior and noise model, combined with a simulator."""

import numpy as np
from numpy.random import Generator

from eitflow.problems.observations import ObservationBatch
from eitflow.problems.prior import PriorTransform
from eitflow.problems.simulators import Simulator
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks

_UNUSED_RNG = np.random.default_rng(0)  # a simulator that has a likelihood is deterministic


class InverseProblem:
    def __init__(self, spec: SimulatorSpec, simulator: Simulator) -> None:
        self.spec = spec
        self.simulator = simulator
        self.prior = PriorTransform(spec.prior)
        self.dimension = self.prior.dimension

    def to_parameters(self, latents: Array) -> Array:
        """Map `latents`, (sample, latent), to (sample, parameter) in natural units."""
        return self.prior(self.simulator.reparameterize_latents(latents))

    def simulate(self, latents: Array, design: Array, rng: Generator = _UNUSED_RNG) -> Array:
        """Simulate `latents`, (case, sample, latent), under `design`, (case, row, condition).

        Return (case, sample, row, observed), without the Gaussian noise.
        """
        parameters = self.to_parameters(latents.reshape(-1, self.dimension))
        values = self.simulator(parameters, design.repeat(latents.shape[1], axis=0), rng)
        return values.reshape(*latents.shape[:2], design.shape[1], -1)

    def compute_log_likelihood(self, case: ObservationBatch, latents: Array) -> Array:
        """Return log p(`case` | `latents`) up to a constant: (sample, latent) -> (sample,)."""

        def evaluate_chunk(chunk: Array) -> Array:
            residuals = (self.simulate(chunk[None], case.design)[0] - case.values) / case.noise_sd
            return -0.5 * np.einsum("dro,dro->d", residuals, residuals)  # type: ignore[no-any-return]

        return map_in_chunks(evaluate_chunk, latents, self.simulator.chunk_size)

    def sample_design(self, case_count: int, rng: Generator) -> Array:
        """Sample `case_count` designs uniformly within their bounds: (case, row, condition)."""
        spec = self.spec
        fractions = rng.random((case_count, spec.rows, len(spec.conditions)))
        fractions[:, :, len(spec.design) :] = fractions[:, :1, len(spec.design) :]
        low, high = np.reshape(list(spec.conditions.values()), (-1, 2)).T
        design: Array = low + fractions * (high - low)
        return design

    def simulate_measurement(
        self, noise_free: Array, design: Array, rng: Generator
    ) -> ObservationBatch:
        """Add noise of a log-uniform level to `noise_free`; with a design, sample row counts."""
        spec, case_count = self.spec, len(noise_free)
        if isinstance(spec.noise, tuple):
            low, high = np.log(spec.noise)
            noise = np.exp(rng.uniform(low, high, case_count))
        else:
            noise = np.full(case_count, spec.noise or 0.0)
        row_counts = rng.integers(1 if spec.design else spec.rows, spec.rows + 1, case_count)
        errors = noise[:, None, None] * rng.standard_normal(noise_free.shape, np.float32)
        return ObservationBatch(noise_free + errors, design, noise, row_counts)
