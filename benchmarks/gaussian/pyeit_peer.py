"""pyEIT's one-step solvers on a Gaussian model's mesh, with a point electrode at each center."""

from itertools import product

import numpy as np
from pyeit.eit import protocol
from pyeit.eit.greit import GREIT
from pyeit.eit.jac import JAC
from pyeit.mesh.wrapper import PyEITMesh
from scipy.spatial import KDTree

from eitflow.eit.geometry.mesh import compute_signed_volumes
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from testing.simulated_tanks import compute_relative_error

SOLVER_CLASSES = {"JAC": JAC, "GREIT": GREIT}
_SETTINGS = [
    {"p": p, "lamb": lamb, "jac_normalized": is_normalized}
    for p, lamb, is_normalized in product((0.2, 0.5), (1e-4, 1e-3, 1e-2, 1e-1), (False, True))
]


def create_solver(name, mesh):
    """Return pyEIT's solver `name` for the adjacent protocol on `mesh`, before its setup."""
    is_inverted = compute_signed_volumes(mesh.nodes[mesh.cells]) < 0
    cells = mesh.cells.copy()
    cells[is_inverted, :2] = cells[is_inverted, 1::-1]
    nodes = KDTree(mesh.nodes)
    electrode_nodes, ground_node = (
        nodes.query(mesh.electrode_centers)[1],
        nodes.query(0 * mesh.nodes[0])[1],
    )
    pyeit_mesh = PyEITMesh(mesh.nodes, cells, el_pos=electrode_nodes, ref_node=int(ground_node))
    return SOLVER_CLASSES[name](
        pyeit_mesh, protocol.create(mesh.electrode_count, parser_meas="std")
    )


def reconstruct_tuned(name, mesh, tuning_cases, cases):
    """Image `cases` with the settings and the gain that are best on `tuning_cases`."""
    solver, truths = create_solver(name, mesh), [case.rasterize_truth() for case in tuning_cases]
    uniform, candidates = solver.fwd.solve_eit(1.0), []
    for settings in _SETTINGS:
        solver.setup(perm=1.0, **settings)
        images = _reconstruct_cases(solver, mesh, uniform, tuning_cases)
        gain = np.nansum(images * truths) / np.nansum(images**2)
        error = np.mean(list(map(compute_relative_error, gain * images, truths)))
        candidates.append((error, gain * _reconstruct_cases(solver, mesh, uniform, cases)))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _reconstruct_cases(solver, mesh, uniform, cases):
    points = mesh.centroids
    is_inside = slice(None)
    if isinstance(solver, GREIT):
        is_inside = ~solver.mask.ravel()
        points = np.column_stack([solver.xg.ravel(), solver.yg.ravel()])[is_inside]
    nearest = KDTree(points).query(get_pixel_centers(64))[1]
    is_normalized = solver.params["jac_normalize"]
    # Calibration by the reference removes the point electrodes' error and the gains.
    changes = [
        solver.solve(uniform * case.voltages / case.reference, uniform, normalize=is_normalized)
        for case in cases
    ]
    return to_image(np.real(changes)[:, is_inside][:, nearest], 64)
