"""The interface through which a model kind supplies training data and scores."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from numpy.random import Generator

from eitflow.runtime.arrays import Array, Arrays

ExampleGenerator = Callable[[Arrays, Generator], tuple[Array, ...]]
"""Adds new noise to simulations; returns (example, feature) and targets x, (example, dimension).

If the problem `has_gradients`, those of the log posterior density at x follow.
"""


class TrainingTask(Protocol):
    def simulate(self, count: int, rng: Generator) -> Arrays:
        """Return noise-free simulations: arrays whose first axis has length `count`."""

    def fit_constants(self, simulations: Arrays, rng: Generator) -> Arrays:
        """Fit the bases, scales and quantiles that the bundle stores to `simulations`."""

    def create_example_generator(self, constants: Arrays) -> ExampleGenerator:
        """Create the function that turns simulations into training examples, given `constants`."""

    def score_model(
        self, model: Any, frame_count: int, rng: Generator, plot_path: Path | None
    ) -> dict[str, float]:
        """Score `model`, as `eitflow.load` returns it, on `frame_count` held-out simulations."""

    def calibrate_model(self, model: Any, frame_count: int, rng: Generator) -> None:
        """Fit the interval factors and the fit check in `model.constants`, in place."""
