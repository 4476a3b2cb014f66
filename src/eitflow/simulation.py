"""The public forward model: the readings of any conductivity, body and rig."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eitflow.eit.body.mesh_file import resolve_mesh_file
from eitflow.eit.body.meshed_body import build_body
from eitflow.eit.body.simulator import BodySimulator, Conductivity
from eitflow.eit.body.spec import BodySpec
from eitflow.pipeline.recipe_file import read_recipe_file
from eitflow.rigs import Rig, parse_rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model

BodyLike = str | Path | Mapping[str, Any]
"""The path of a recipe, the keys of its `[problem]` section, or "disk"."""
RigLike = str | Rig | dict[str, Any]

_get_body = lru_cache(4)(build_body)


def simulate(
    body: BodyLike,
    rig: RigLike,
    conductivity: Conductivity = 1.0,
    *,
    contact_impedance: ArrayLike | None = None,
) -> Array:
    """Return the noise-free readings of `rig` on `body`, in volts: (..., reading).

    `conductivity`, in S/m, is a number, images as in a result, or a function that maps points,
    (point, dimension) in the body's coordinates, to values, (..., point). Leading axes are a batch.
    The other parameters are those of `create_simulator`.
    """
    simulator = create_simulator(body, rig, contact_impedance=contact_impedance)
    return simulator.compute_readings(conductivity)


def create_simulator(
    body: BodyLike, rig: RigLike, *, contact_impedance: ArrayLike | None = None
) -> BodySimulator:
    """Mesh `body`, for repeated simulations with `rig` and for their Jacobian.

    `body` is the path of a recipe, the keys of its `[problem]` section, or "disk" for a tank of
    radius 1. Without `unit` its lengths are in meters, and without `depth` a 2D body is 1 m deep.
    `contact_impedance`, in Ω m², is one value or (electrode,). Its default is that of a layer of
    1 S/m whose thickness is 1% of the body's radius.
    """
    resolved_rig = parse_rig(rig)
    return BodySimulator(
        _get_body(_parse_body(body, resolved_rig)), resolved_rig, contact_impedance
    )


def _parse_body(body: BodyLike, rig: Rig) -> BodySpec:
    if body == "disk":
        body = _describe_disk(rig)
    if isinstance(body, Mapping):
        keys = {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in body.items()}
        keys["mesh"] = keys.get("mesh") and str(keys["mesh"])
        defaults = {"kind": "body", "electrodes": rig.electrode_count}
        return parse_model(BodySpec, defaults | resolve_mesh_file(keys, Path()))
    if isinstance(body, str | Path) and Path(body).is_file():
        spec = read_recipe_file(Path(body)).problem
        if isinstance(spec, BodySpec):
            return spec
    raise InputError(
        f"`body` is {body!r}; expected the path of a recipe of kind 'body', a dict with the keys "
        "of its [problem] section, or 'disk'"
    )


def _describe_disk(rig: Rig) -> dict[str, Any]:
    """Return a unit disk whose electrodes cover half of its boundary, oriented as `rig` says."""
    count = rig.electrode_count
    angles = rig.first_electrode_deg + np.arange(count) * (-360 if rig.clockwise else 360) / count
    return {"radius": 1, "electrode_width": np.pi / count, "angles": angles}
