"""Validation of an inverse problem's request against the problem's recipe."""

from typing import Any

import numpy as np

from eitflow.bundles import Manifest
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow.schemas.problem_requests import ProblemSetup

_BOUND_TOLERANCE = 1e-6  # relative; accepts a bound that was rounded to single precision


def get_simulator_spec(manifest: Manifest) -> SimulatorSpec:
    """Return the problem section of `manifest`. Raise InputError for a model of another kind."""
    if not isinstance(spec := manifest.recipe.problem, SimulatorSpec):
        raise InputError(
            f"model '{manifest.name}' images EIT frames, so it takes voltages, not an observation"
        )
    return spec


def validate_observation(
    manifest: Manifest, setup: ProblemSetup, observation: Array
) -> ObservationBatch:
    """Validate `setup` and `observation` against `manifest`; return them as a one-case batch."""
    spec, name = get_simulator_spec(manifest), manifest.name
    _validate_fields(name, spec, setup)
    values = _reshape_table("observation", observation, spec.observed)
    row_count = len(values)
    if spec.design and not 1 <= row_count <= spec.rows:
        raise InputError(
            f"the observation has {row_count} rows, but model '{name}' was trained for 1 to "
            f"{spec.rows}; send that many, or retrain with a larger problem.rows"
        )
    if not spec.design and row_count != spec.rows:
        raise InputError(
            f"the observation has {values.size} values, "
            f"but model '{name}' expects {spec.rows * len(spec.observed)}"
        )
    design, noise = _parse_design(spec, setup, row_count), _parse_noise(spec, setup.noise)
    return ObservationBatch(values[None], design[None], np.array([noise]), np.array([row_count]))


def build_example_request(spec: SimulatorSpec, constants: Arrays) -> dict[str, Any]:
    """Build the request for the simulated example that a bundle stores in `constants`."""
    values, design, noise = (constants[f"example_{part}"] for part in ("values", "design", "noise"))
    return build_request(spec, values, design, noise.item())


def build_request(
    spec: SimulatorSpec, values: Array, design: Array, noise: float
) -> dict[str, Any]:
    """Build the request for `values`, (row, observed), and `design`, (row, condition)."""
    per_row, boundary = np.hsplit(design, [len(spec.design)])
    fields = {"design": per_row.tolist(), "noise": float(noise), "boundary": boundary[0].tolist()}
    observation = values if spec.design or len(spec.observed) > 1 else values[:, 0]
    required = {name: fields[name] for name in describe_required_fields(spec)}
    return {"observation": observation.tolist(), **required}


def describe_required_fields(spec: SimulatorSpec) -> dict[str, str]:
    """Return the fields that `spec` requires besides the observation, with their descriptions."""
    fields = {}
    if spec.design:
        fields["design"] = f"a row of [{', '.join(spec.design)}] for each observation"
    if isinstance(spec.noise, tuple):
        fields["noise"] = f"the noise sd, from {spec.noise[0]:g} to {spec.noise[1]:g}"
    if spec.boundary:
        fields["boundary"] = f"[{', '.join(spec.boundary)}]"
    return fields


def _validate_fields(name: str, spec: SimulatorSpec, setup: ProblemSetup) -> None:
    required = describe_required_fields(spec)
    for field in ("design", "noise", "boundary"):
        is_given = getattr(setup, field) is not None
        if field in required and not is_given:
            raise InputError(f"model '{name}' needs {field}: {required[field]}")
        if is_given and field not in required:
            raise InputError(f"model '{name}' takes no {field}, which its recipe fixes; omit it")


def _reshape_table(field: str, table: Array, columns: tuple[str, ...]) -> Array:
    """Reshape `table` to (row, column). A flat list is read in row-major order."""
    if table.size % len(columns) or table.shape[1:] not in ((), (len(columns),)):
        raise InputError(f"{field} needs rows of [{', '.join(columns)}], not shape {table.shape}")
    return table.reshape(-1, len(columns))


def _parse_design(spec: SimulatorSpec, setup: ProblemSetup, row_count: int) -> Array:
    if setup.design is None:
        return np.empty((row_count, 0))
    design = _reshape_table("design", setup.design, tuple(spec.design))
    if len(design) != row_count:
        raise InputError(
            f"design has {len(design)} rows and observation {row_count}; the row counts must match"
        )
    if setup.boundary is not None:
        if setup.boundary.shape != (len(spec.boundary),):
            raise InputError(f"boundary must be [{', '.join(spec.boundary)}]")
        design = np.hstack([design, np.tile(setup.boundary, (row_count, 1))])
    for (column, bounds), values in zip(spec.conditions.items(), design.T, strict=True):
        _validate_range(column, values, bounds)
    return design


def _parse_noise(spec: SimulatorSpec, noise: float | None) -> float:
    if not isinstance(spec.noise, tuple):
        return spec.noise or 0
    assert noise is not None  # _validate_fields guarantees this
    _validate_range("noise", np.array([noise]), spec.noise)
    return noise


def _validate_range(name: str, values: Array, bounds: tuple[float, float]) -> None:
    low, high = bounds
    minimum, maximum = low - _BOUND_TOLERANCE * abs(low), high + _BOUND_TOLERANCE * abs(high)
    is_inside = (values >= minimum) & (values <= maximum)
    if not is_inside.all():
        raise InputError(
            f"{name} is {values[~is_inside][0]:g}, but the model was trained from {low:g} to "
            f"{high:g}; stay within that range, or retrain on a wider one"
        )
