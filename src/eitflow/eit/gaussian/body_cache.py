"""Building the body that a recipe and a rig describe, once per process. Meshes stay on disk."""

from dataclasses import replace
from threading import Condition
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from eitflow.eit.body.meshed_body import MeshedBody, build_body
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.spec import DiskSpec, GaussianBodySpec
from eitflow.eit.geometry.grid import build_grid
from eitflow.eit.geometry.mesh import ElectrodeMesh, build_disk_mesh
from eitflow.eit.imaging.grid import get_disk_mask
from eitflow.rigs import Rig
from eitflow.runtime.disk_cache import load_or_compute_arrays
from eitflow.schemas.recipes import GaussianSpec, Recipe

_CACHE_SIZE = 8
_ELECTRODES_PER_REFINEMENT = 24
_DISK_REFINEMENT_BOUNDS = (0.7, 2)


def get_body(recipe: Recipe, rig: Rig) -> GaussianBody:
    """Return the body of the Gaussian `recipe`, with its electrodes numbered as in `rig`."""
    spec, network = recipe.problem, recipe.network
    assert isinstance(network, GaussianSpec)
    if isinstance(spec, DiskSpec):
        orientation = rig.first_electrode_deg, rig.clockwise
        return _build_disk(spec, network, rig.electrode_count, *orientation)
    assert isinstance(spec, GaussianBodySpec)
    meshed_body = _get_meshed_body(spec)
    return _build_body(meshed_body, network, tuple(meshed_body.map_electrodes(rig)))


# The conditions make concurrent jobs wait for one build.
@cached(LRUCache(_CACHE_SIZE), condition=Condition())
def _build_disk(
    spec: DiskSpec, network: GaussianSpec, electrode_count: int, first_deg: float, clockwise: bool
) -> GaussianBody:
    refinement = np.clip(electrode_count / _ELECTRODES_PER_REFINEMENT, *_DISK_REFINEMENT_BOUNDS)
    mesh = build_disk_mesh(electrode_count, spec.coverage, refinement)
    cosine, sine = np.cos(np.radians(first_deg)), np.sin(np.radians(first_deg))
    nodes = mesh.nodes * [1, -1 if clockwise else 1] @ [[cosine, sine], [-sine, cosine]]
    return GaussianBody(replace(mesh, nodes=nodes), network, get_disk_mask)


@cached(LRUCache(_CACHE_SIZE), condition=Condition())
def _get_meshed_body(spec: GaussianBodySpec) -> MeshedBody:
    if spec.mesh is not None:
        return build_body(spec)
    key = spec.model_dump_json().encode()
    arrays = load_or_compute_arrays("meshes", key, lambda: _pack_body(build_body(spec)))
    facets = tuple(arrays[f"electrode_{index}"] for index in range(spec.electrodes))
    mesh = ElectrodeMesh(arrays["nodes"], arrays["cells"], facets)
    return MeshedBody(spec, mesh, arrays["center"], arrays["radius"].item())


def _pack_body(body: MeshedBody) -> dict[str, Any]:
    mesh = body.mesh
    facets = {f"electrode_{index}": facets for index, facets in enumerate(mesh.electrode_facets)}
    scale = {"center": body.center, "radius": np.array([body.radius])}
    return {"nodes": mesh.nodes, "cells": mesh.cells, **scale, **facets}


@cached(LRUCache(_CACHE_SIZE), condition=Condition())
def _build_body(
    meshed_body: MeshedBody, network: GaussianSpec, electrode_order: tuple[int, ...]
) -> GaussianBody:
    permutation = np.array(electrode_order)
    mesh = meshed_body.mesh.permute_electrodes(permutation)
    return GaussianBody(
        mesh,
        network,
        lambda size: build_grid(mesh, size).mask,
        meshed_body.build_layout(permutation),
        meshed_body,
    )
