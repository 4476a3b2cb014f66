"""Checks of a `GeometrySpec` that need neither a mesher nor the mesh file."""

from eitflow.eit.geometry.electrodes import ElectrodePlacement
from eitflow.eit.geometry.spec import GeometrySpec

_BODY_KEYS = ("radius", "outline", "box", "mesh")
_CONFLICTING_KEYS = {
    "box": ("height", "depth", "holes"),
    "mesh": ("height", "holes", "interior_electrodes", "belt"),
    "height": ("depth",),
    "positions": ("angles", "belt"),
    "angles": ("belt",),
}
_REQUIRED_KEYS = {
    "angles": "radius",
    "interior_electrodes": "positions",
    "electrode_height": "electrode_width",
}


def validate_geometry(spec: GeometrySpec) -> None:
    """Raise ValueError, naming the key, if `spec` does not describe one valid body."""
    validate_keys(spec)
    if spec.mesh is None:
        ElectrodePlacement.from_spec(spec)


def validate_keys(spec: GeometrySpec) -> None:
    """Raise ValueError if the keys of `spec` contradict each other."""
    if sum(bool(getattr(spec, key)) for key in _BODY_KEYS) != 1:
        raise ValueError("set exactly one of radius (for a circular body), outline, box and mesh")
    for key, other_keys in _CONFLICTING_KEYS.items():
        for other_key in other_keys:
            if getattr(spec, key) and getattr(spec, other_key):
                raise ValueError(f"{key} excludes {other_key}; remove one of them")
    for key, required_key in _REQUIRED_KEYS.items():
        if getattr(spec, key) and not getattr(spec, required_key):
            raise ValueError(f"{key} requires {required_key}; add it, or remove {key}")
    for key, entries in (("positions", spec.positions), ("angles", spec.angles)):
        if entries is not None and len(entries) != spec.electrodes:
            raise ValueError(
                f"{key} has {len(entries)} entries, but electrodes is {spec.electrodes}"
            )
    if not set(spec.interior_electrodes) <= set(range(1, spec.electrodes + 1)):
        raise ValueError(f"interior_electrodes must hold numbers from 1 to {spec.electrodes}")
    if spec.mesh is None:
        validate_dimension(spec, 3 if spec.box or spec.height else 2)


def validate_dimension(spec: GeometrySpec, dimension: int) -> None:
    """Raise ValueError if `spec` has a key that does not fit a body of `dimension`."""
    key = "electrode_height" if dimension == 2 else "depth"
    if getattr(spec, key) is not None:
        raise ValueError(f"{key} does not apply to a {dimension}D body; remove it")
    for index, position in enumerate(spec.positions or ()):
        if len(position) != dimension:
            raise ValueError(
                f"positions.{index} has {len(position)} coordinates, but the body is {dimension}D"
            )
