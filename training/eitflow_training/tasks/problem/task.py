"""The training task of an inverse problem."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from eitflow.api import ProblemModel
from eitflow.problems.features import ObservationEncoder
from eitflow.problems.laplace import fit_laplace_approximations
from eitflow.problems.model import LEVEL_SCALE_KEY
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.problems.simulators import Simulator, load_simulator
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array, Arrays
from eitflow_training.simulate import select_rows
from eitflow_training.task import ExampleGenerator
from eitflow_training.tasks.problem.constants import fit_problem_constants
from eitflow_training.tasks.problem.fit_check import fit_check_constants
from eitflow_training.tasks.problem.scoring import fit_level_scale, score_problem_model
from eitflow_training.tasks.problem.simulation import collect_rows, simulate_prior

_JACOBIAN_ENTRIES_PER_CHUNK = 100_000  # so that the Laplace fit's arrays stay in the CPU cache
_MAX_SIMULATIONS_FOR_CONSTANTS = 50_000


class ProblemTask:
    """A Laplace approximation depends on the noise, so a simulation that has one stores its noise.

    All other simulations get new noise in every batch.
    """

    def __init__(self, spec: SimulatorSpec, simulator: Simulator | None = None) -> None:
        self._spec = spec
        self._problem = InverseProblem(spec, simulator or load_simulator(spec))

    def simulate(self, count: int, rng: Generator) -> Arrays:
        if not self._spec.anchor_steps:
            return simulate_prior(self._problem, count, rng)
        jacobian_size = self._problem.dimension * self._spec.rows * len(self._spec.observed)
        chunk_size = _JACOBIAN_ENTRIES_PER_CHUNK // jacobian_size + 1
        return collect_rows(lambda size: self._simulate_with_laplace(size, rng), count, chunk_size)

    def _simulate_with_laplace(self, count: int, rng: Generator) -> Arrays:
        """Omit the cases that no approximation fits; at inference, those get a warning."""
        rows = simulate_prior(self._problem, count, rng)
        batch = self._problem.simulate_measurement(rows["values"], rows["design"], rng)
        approximations = fit_laplace_approximations(self._problem, batch)
        columns = {
            "measured": batch.values,
            "noise": batch.noise,
            "counts": batch.row_counts,
            "guess": approximations.features,
            "residuals": approximations.whiten(rows["latents"]),
        }
        rows |= {name: column.astype(np.float32) for name, column in columns.items()}
        return select_rows(rows, approximations.fits_data)

    def fit_constants(self, simulations: Arrays, rng: Generator) -> Arrays:
        rows = select_rows(simulations, slice(_MAX_SIMULATIONS_FOR_CONSTANTS))
        return fit_problem_constants(self._problem, rows, rng)

    def create_example_generator(self, constants: Arrays) -> ExampleGenerator:
        problem, encoder = self._problem, ObservationEncoder(self._spec, constants)

        def generate_with_new_noise(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
            batch = problem.simulate_measurement(rows["values"], rows["design"], rng)
            x = problem.prior.to_bounded(rows["latents"]) if self._spec.reflect else rows["latents"]
            return encoder.extract_features(batch), x

        def generate_with_laplace(rows: Arrays, rng: Generator) -> tuple[Array, Array]:
            batch = ObservationBatch(*(rows[k] for k in ("measured", "design", "noise", "counts")))
            return encoder.extract_features(batch, rows["guess"]), rows["residuals"]

        return generate_with_laplace if self._spec.anchor_steps else generate_with_new_noise

    def calibrate_model(self, model: ProblemModel, frame_count: int, rng: Generator) -> None:
        constants = model.constants
        if not self._spec.anchor_steps:
            constants |= fit_check_constants(self._problem, constants, rng)
        constants[LEVEL_SCALE_KEY] = np.array(
            fit_level_scale(self._problem, model, frame_count, rng)
        )

    def score_model(
        self, model: ProblemModel, frame_count: int, rng: Generator, plot_path: Path | None
    ) -> dict[str, float]:
        return score_problem_model(self._problem, model, frame_count, rng, plot_path)
