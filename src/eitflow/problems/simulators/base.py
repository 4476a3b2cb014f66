"""Base classes for the forward models of inverse problems."""

from abc import ABC, abstractmethod

from numpy.random import Generator

from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError


class Simulator(ABC):
    difference_step = 1e-6
    """The finite-difference step for Jacobians, in latent units."""
    chunk_size = 1024
    """The number of samples that one thread simulates at a time."""

    @abstractmethod
    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        """Simulate `parameters`, (sample, parameter), under `design`, (sample, row, condition).

        Return (sample, row, observed), with NaN for a simulation that must be discarded.
        """

    def reparameterize_latents(self, latents: Array) -> Array:
        """Apply a map that preserves N(0, I), to align latents with what the data constrain."""
        return latents


class SimulatorWithSolution(Simulator):
    """A simulator whose observations are part of a full solution, which results include."""

    axes: dict[str, Array]
    max_band_samples = 512
    """The maximum number of samples that are simulated for a result's bands."""

    @abstractmethod
    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        """Return the output of `__call__`, and each quantity of the solution as (sample, *axes)."""


class UnavailableSimulator(Simulator):
    """A placeholder for a user-defined simulator, whose code is not stored in its bundle."""

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        raise InputError(
            "this model's simulator is not in its bundle; to score it again, run `eitflow train` "
            "on its Python file with the same output directory, which resumes the finished run"
        )
