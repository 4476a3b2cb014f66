"""Simulation of prior samples, with rejection of the unusable ones."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from eitflow.problems.problem import InverseProblem
from eitflow.runtime.arrays import Arrays, Mask
from eitflow.runtime.errors import InputError
from eitflow_training.simulate import concatenate_rows, select_rows

# Give up if the acceptance rate is below the minimum after this many attempts.
_MIN_ATTEMPT_COUNT, _MIN_ACCEPTANCE_RATE = 20_000, 0.01


def simulate_prior(problem: InverseProblem, count: int, rng: Generator) -> Arrays:
    """Return `count` rows of `latents`, `design` and finite `values`, without Gaussian noise."""

    def simulate_chunk(size: int) -> Arrays:
        rows, is_failed = simulate_with_failures(problem, size, rng)
        return select_rows(rows, ~is_failed)

    return collect_rows(simulate_chunk, count, count)


def simulate_with_failures(
    problem: InverseProblem, count: int, rng: Generator
) -> tuple[Arrays, Mask]:
    """Return `count` rows as `simulate_prior` does, and a mask of those that are not finite."""
    latents = rng.standard_normal((count, problem.dimension), np.float32)
    design = problem.sample_design(count, rng).astype(np.float32)
    values = problem.simulate(latents[:, None], design, rng)[:, 0].astype(np.float32)
    is_failed = np.asarray(~np.isfinite(values).all(axis=(1, 2)))
    return {"latents": latents, "design": design, "values": values}, is_failed


def collect_rows(
    simulate_chunk: Callable[[int], Arrays], count: int, max_chunk_size: int
) -> Arrays:
    """Call `simulate_chunk(size)`, which may reject rows, until `count` rows are accepted."""
    chunks, accepted, attempted = [], 0, 0
    while accepted < count:
        if attempted > _MIN_ATTEMPT_COUNT and accepted < _MIN_ACCEPTANCE_RATE * attempted:
            raise InputError(
                f"only {accepted} of {attempted} simulations could be used; the rest returned NaN "
                "or infinity, or could not be fitted. Check the simulator, or narrow the prior"
            )
        size = min(max(count - accepted, 64), max_chunk_size)
        chunks.append(simulate_chunk(size))
        accepted, attempted = accepted + len(chunks[-1]["values"]), attempted + size
    return select_rows(concatenate_rows(chunks), slice(count))
