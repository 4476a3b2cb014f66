"""Reads an EIDORS `fwd_model` from a MATLAB file."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from eitflow.eit.geometry.files.contents import MeshFileContents
from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError


def read_eidors_model(path: Path) -> MeshFileContents:
    """Read the first struct with `nodes` and `elems`, which may be a field of another struct."""
    try:
        model = _find_model(loadmat(path, simplify_cells=True))
    except NotImplementedError:
        raise InputError("it is a MATLAB 7.3 file; save the fwd_model with -v7") from None
    if model is None:
        raise InputError("it has no EIDORS fwd_model, a struct with the fields nodes and elems")
    electrodes = model.get("electrode", [])
    electrodes = [electrodes] if isinstance(electrodes, dict) else electrodes
    return MeshFileContents(
        np.asarray(model["nodes"], np.float64),
        _to_indices(model["elems"]),
        [_read_electrode(electrode) for electrode in electrodes],
    )


def _find_model(struct: dict[str, Any]) -> dict[str, Any] | None:
    if {"nodes", "elems"} <= struct.keys():
        return struct
    children = [struct.get("fwd_model"), *struct.values()]
    models = (_find_model(child) for child in children if isinstance(child, dict))
    return next(filter(None, models), None)


def _read_electrode(electrode: dict[str, Any]) -> Indices:
    if np.size(electrode.get("faces", [])):
        return _to_indices(electrode["faces"])
    return _to_indices(electrode["nodes"]).reshape(-1, 1)


def _to_indices(numbers: Any) -> Indices:
    indices: Indices = np.atleast_2d(numbers).astype(np.int64) - 1
    return indices
