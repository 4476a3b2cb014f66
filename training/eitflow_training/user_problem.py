"""A user-defined problem: one Python file that defines `prior` and `simulate`."""

import re
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from eitflow.bundles.bundle import compute_digest
from eitflow.pipeline.registry import parse_recipe
from eitflow.problems.prior import PriorTransform
from eitflow.problems.simulators import Simulator
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas.recipes import Recipe
from eitflow_training.tasks.problem import ProblemTask

DEFAULT_RECIPE: dict[str, dict[str, Any]] = {
    "network": {
        "kind": "whitened",
        "encoder_width": 64,
        "encoder_blocks": 2,
        "velocity_width": 96,
        "velocity_blocks": 3,
        "steps": 5,
        "warp": 2.5,
    },
    "optimiser": {"rate": 5e-3},
    "budgets": {
        "quick": {"simulations": 10_000, "examples": 150_000, "batch": 512},
        "cpu": {"simulations": 100_000, "examples": 3_000_000, "batch": 512, "test_frames": 500},
        "gpu": {"simulations": 2_000_000, "examples": 60_000_000, "batch": 4096},
    },
}
_TRIAL_SIMULATION_COUNT = 7  # an unusual size, so that a transposed result is detected


class UserSimulator(Simulator):
    def __init__(self, simulate: Callable[[Array, Generator], Any]) -> None:
        self._simulate = simulate

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        values = np.asarray(self._simulate(parameters, rng), np.float64)
        if not 1 <= values.ndim <= 3 or len(values) != len(parameters):
            raise InputError(
                f"simulate returned shape {values.shape} for {len(parameters)} rows of parameters; "
                "expected (sample, value) or (sample, row, column)"
            )
        return values.reshape((*values.shape, 1, 1)[:3])


def read_problem(path: Path) -> tuple[Recipe, ProblemTask]:
    """Execute the file at `path`, and return its recipe and training task.

    The bundle will store the prior and the hash of the file, but none of its code.
    """
    namespace = runpy.run_path(str(path))
    try:
        if "prior" not in namespace or not callable(namespace.get("simulate")):
            raise InputError("define a dict `prior` and a function `simulate(parameters, rng)`")
        simulator = UserSimulator(namespace["simulate"])
        spec = _build_spec(namespace, simulator, compute_digest(path.read_bytes()))
        return _build_recipe(path, namespace, spec), ProblemTask(spec, simulator)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build_spec(
    namespace: dict[str, Any], simulator: Simulator, source_digest: str
) -> SimulatorSpec:
    fields = {
        "kind": "simulator",
        "source": source_digest,
        "prior": namespace["prior"],
        "reflect": True,
    }
    fields["exchangeable"] = namespace.get("exchangeable", False)
    prior, rng = (
        PriorTransform(parse_model(SimulatorSpec, fields | {"rows": 1}).prior),
        np.random.default_rng(0),
    )
    parameters = prior(rng.standard_normal((_TRIAL_SIMULATION_COUNT, prior.dimension)))
    _, row_count, column_count = simulator(parameters, np.empty(0), rng).shape
    observed = [f"value_{column + 1}" for column in range(column_count)]
    return parse_model(SimulatorSpec, fields | {"rows": row_count, "observed": observed})


def _build_recipe(path: Path, namespace: dict[str, Any], spec: SimulatorSpec) -> Recipe:
    name = re.sub(r"[^a-z0-9_-]", "-", path.stem.lower())
    description = (namespace.get("__doc__") or "").strip().partition("\n")[0]
    overrides = namespace.get("recipe", {})
    if not isinstance(overrides, dict):
        raise InputError('recipe must be a dict, such as {"network": {"steps": 2}}')
    defaults = {"name": name, "description": description, **DEFAULT_RECIPE}
    return parse_recipe(_merge_recursively(defaults, overrides) | {"problem": spec})


def _merge_recursively(defaults: Any, overrides: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(overrides, dict)):
        return overrides
    return defaults | {
        key: _merge_recursively(defaults.get(key), value) for key, value in overrides.items()
    }
