"""Simulated frames for each shipped model, and functions that process them in this process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

import eitflow
from eitflow.eit.breathing.phantom import ChestPhantom, add_relative_noise, breathing_chest
from eitflow.eit.forward import BatchedSolver, compute_area_fractions
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.phantoms import PHANTOMS, compute_ellipse_levels
from eitflow.pipeline.catalog import Catalog
from eitflow.rigs import PRESETS
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import Setup
from testing.reference_posteriors import load_reference_data

MODEL_KINDS = {bundle.manifest.name: bundle.manifest.recipe.problem.kind for bundle in Catalog()}
TANK_RIGS = {"tank16": "kit4", "tank32": "ktc2023", "disk": "eidors"}
"""For a trained model, the preset with the most readings."""


@dataclass(frozen=True)
class Workload:
    model_name: str
    options: dict[str, Any]
    """`rig` and `reference`, if the model needs them."""
    frames: Array

    def create_posterior_function(self, **sizes: int) -> Callable[[Array], eitflow.Result]:
        """Create one session, as a stream does; `sizes` are `samples` and `grid`."""
        setup = Setup(**self.options, **sizes)
        return load_model(self.model_name).create_session(setup).sample_posterior


@cache
def load_model(name: str) -> Any:
    """Load the shipped model `name` on the CPU engine, once per process."""
    return eitflow.load(name, engine="cpu")


def create_problem_function(name: str, sample_count: int) -> Callable[[dict[str, Any]], object]:
    """Return a function that computes the posterior of a request to the problem model `name`."""
    return lambda request: load_model(name).posterior(**request, samples=sample_count)


@cache
def get_workload(model_name: str) -> Workload:
    """Return valid frames for the EIT model `model_name`."""
    if MODEL_KINDS[model_name] == "absolute":
        prior_frames = load_reference_data(model_name)["voltages"][1:]
        return Workload(model_name, {}, prior_frames)
    if model_name in TANK_RIGS:
        rig, frames = TANK_RIGS[model_name], _simulate_tank_frames(TANK_RIGS[model_name])
    elif model_name == "lungs32":
        rig, frames = "sentec-736", _simulate_belt_frames("sentec-736")
    else:
        rig, frames = "eidors", breathing_chest(breaths=1)
    return Workload(model_name, {"rig": rig, "reference": frames[0]}, frames[1:])


def _simulate_belt_frames(preset: str) -> Array:
    """Simulate one breath on the belt of `preset`, from end-expiration."""
    rig, rng = PRESETS[preset], np.random.default_rng(0)
    chest = ChestPhantom(rng, refinement=1, electrode_count=rig.electrode_count)
    depths = 0.3 * np.sin(np.linspace(0, np.pi, 80, endpoint=False)) ** 2
    return add_relative_noise(chest.simulate_readings(depths, rig), rng)


def _simulate_tank_frames(preset: str) -> Array:
    """Simulate the empty tank and then two orbiting plastic rods, with 0.1% noise."""
    rig = PRESETS[preset]
    mesh = build_disk_mesh(rig.electrode_count)
    levels = compute_ellipse_levels(PHANTOMS["orbit"][:48:6], mesh.nodes)
    rods = compute_area_fractions(levels, mesh.cells)
    conductivity = 1 - 0.99 * np.vstack([np.zeros_like(rods[0]), rods])
    readings = rig.compute_readings(BatchedSolver(mesh).compute_transfer_matrices(conductivity))
    return readings * np.random.default_rng(0).normal(1, 1e-3, readings.shape)
