"""The mesh file that a recipe names."""

import hashlib
from pathlib import Path
from typing import Any

from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.rigs.rig import MAX_ELECTRODES, MIN_ELECTRODES
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model


def resolve_mesh_file(problem: dict[str, Any], recipe_directory: Path) -> dict[str, Any]:
    """Validate the `mesh` of `problem`, a recipe's `[problem]` table, if it has one.

    Return the table with the absolute path, the file's digest and the electrode count.
    """
    if not isinstance(problem.get("mesh"), str):
        return problem
    path = (recipe_directory / problem["mesh"]).resolve()
    geometry = {key: value for key, value in problem.items() if key in GeometrySpec.model_fields}
    spec = parse_model(GeometrySpec, {"electrodes": MIN_ELECTRODES} | geometry)
    count = _read_mesh(path, spec).electrode_count
    if spec.positions is None:
        _validate_electrode_count(path, count, problem.get("electrodes"))
    return {"electrodes": count} | problem | {"mesh": str(path), "mesh_digest": _hash_file(path)}


def load_mesh(spec: GeometrySpec) -> ElectrodeMesh:
    """Read the mesh file of `spec`, in the recipe's coordinates."""
    assert spec.mesh is not None
    path = Path(spec.mesh)
    mesh = _read_mesh(path, spec)
    if spec.mesh_digest not in (None, _hash_file(path)):
        raise InputError(f"mesh file '{path.name}' has changed; load its recipe again")
    _validate_electrode_count(path, mesh.electrode_count, spec.electrodes)
    return mesh


def _read_mesh(path: Path, spec: GeometrySpec) -> ElectrodeMesh:
    # A recipe without a mesh file does not need meshio.
    from eitflow.eit.geometry.files.reader import read_mesh_file

    return read_mesh_file(path, spec)


def _validate_electrode_count(path: Path, count: int, declared_count: object) -> None:
    if not MIN_ELECTRODES <= count <= MAX_ELECTRODES:
        raise InputError(
            f"mesh file '{path.name}' marks {count} electrodes (expected {MIN_ELECTRODES} to "
            f"{MAX_ELECTRODES}); name its boundary groups electrode1, electrode2 and so on, "
            "or set positions"
        )
    if declared_count not in (None, count):
        raise InputError(
            f"mesh file '{path.name}' marks {count} electrodes, but electrodes is "
            f"{declared_count}; correct or remove that key"
        )


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
