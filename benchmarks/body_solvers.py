"""The two solvers' rates on one core: python -m benchmarks.body_solvers"""

import time

import numpy as np

from benchmarks.report import format_table
from eitflow.eit.body.meshed_body import build_body
from eitflow.eit.forward.solver import DEFAULT_CONTACT_IMPEDANCE, ContactSolver
from eitflow.numerics.network import SOLVE_CHUNK_SIZE, CholeskySolver, NetworkSolver
from eitflow.pipeline.recipe_file import read_recipe_file
from testing.measured_bodies import RECIPE_DIRECTORY

BATCH_SIZES = {NetworkSolver: 2 * SOLVE_CHUNK_SIZE, CholeskySolver: 16}


def measure_solve_rate(mesh, solver_class):
    """Return the solves per second of CPU time, after compilation."""
    solver = ContactSolver(mesh, DEFAULT_CONTACT_IMPEDANCE, solver_class)
    batch = np.random.default_rng(0).uniform(1, 2, (BATCH_SIZES[solver_class], len(mesh.cells)))
    solver.compute_transfer_matrices(batch[:1])
    start = time.thread_time()
    solver.compute_transfer_matrices(batch)
    return len(batch) / (time.thread_time() - start)


def measure_body(path):
    spec, start = read_recipe_file(path).problem, time.thread_time()
    mesh = build_body(spec).mesh
    seconds = time.thread_time() - start
    rates = [measure_solve_rate(mesh, solver_class) for solver_class in BATCH_SIZES]
    return [path.stem, f"{len(mesh.nodes):,}", seconds, *rates]


if __name__ == "__main__":
    header = ["Body", "Nodes", "Meshing, s", "Batched solves/s", "Cholesky solves/s"]
    print(format_table(header, map(measure_body, sorted(RECIPE_DIRECTORY.glob("*.toml")))))
