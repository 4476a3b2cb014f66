"""The forward solver's rate on one core and its error, compared with pyEIT's."""

from collections.abc import Iterator

import numpy as np

from benchmarks.config import BenchmarkConfig
from benchmarks.peers.gauss_newton import PyEit
from benchmarks.report import format_table
from eitflow.eit.absolute.forward import NOISE_SD, build_forward_model
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.forward import compute_area_fractions
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.phantoms import PHANTOMS, compute_ellipse_levels
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import limit_blas_threads
from testing.reference_posteriors import load_reference_data

PYEIT_MESH_SPACING = 0.0565  # gives pyEIT as many nodes as eitflow's mesh
BATCH_SIZE = 2048


def measure_section(config: BenchmarkConfig) -> str:
    eitflow_solver, pyeit_solver, rows = build_forward_model(), PyEit(PYEIT_MESH_SPACING), []
    for label, solve, mesh, batch_size in [
        ("eitflow", eitflow_solver, eitflow_solver.mesh, BATCH_SIZE),
        ("eitflow, one at a time", eitflow_solver, eitflow_solver.mesh, 1),
        ("pyEIT", pyeit_solver.compute_readings, pyeit_solver.mesh, 1),
    ]:
        conductivities = np.random.default_rng(0).uniform(1, 2, (batch_size, len(mesh.cells)))
        with limit_blas_threads():
            rate = (
                1e3
                * batch_size
                / config.measure_median_ms(solve, [conductivities.astype(np.float32)])
            )
        errors = [
            _compute_error(name, solve(conductivity))
            for name, conductivity in _iter_test_conductivities(mesh)
        ]
        rows.append([label, f"{len(mesh.nodes):,}", rate, *errors])
    errors = ["Error on two disks", *(f"On `{name}` samples" for name in PRIORS)]
    return format_table(["Solver", "Nodes", "Solves/s", *errors], rows)


def _iter_test_conductivities(mesh: ElectrodeMesh) -> Iterator[tuple[str, Array]]:
    disks = compute_area_fractions(
        compute_ellipse_levels(PHANTOMS["two-disks"], mesh.nodes), mesh.cells
    )
    yield "two_disks", 1 + disks
    for name, prior in PRIORS.items():
        yield name, prior.build_conductivity_map(mesh)(load_reference_data(name)["latent"])


def _compute_error(name: str, readings: Array) -> float:
    return float(
        np.linalg.norm(readings - load_reference_data("forward")[name], axis=1).mean() / NOISE_SD
    )
