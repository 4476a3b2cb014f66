"""pyEIT's GREIT on the outline of `lungs16`, configured in its favor.

Its settings are tuned on other simulated chests, its Jacobian may assume resistive lungs, and each
of its images is scaled by the factor that best fits the truth.
"""

from itertools import product

import numpy as np
from pyeit.eit import protocol
from pyeit.eit.greit import GREIT
from pyeit.mesh import PyEITMesh

from eitflow.eit.body.pixels import RASTER_SIZE, get_pixel_points, rasterize_outline
from eitflow.eit.geometry.mesh import build_polygon_mesh
from eitflow.eit.geometry.outline import Outline, to_points
from eitflow_training.tasks.body.scoring import compute_image_error

SEARCH_GRID = {
    "lungs": (1, 0.4),
    "p": (0, 0.2, 0.5),
    "lamb": (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1),
    "ratio": (0.02, 0.05, 0.1),
}
"""`lungs` is the lungs' conductivity in the Jacobian; the others are pyEIT's parameters."""


class Greit:
    """Takes the 208 readings of the adjacent protocol in fixed order, clockwise from the top."""

    def __init__(self, spec, geometry):
        self._outline = outline = geometry.outline
        mesh = build_polygon_mesh(outline, outline.top_position - np.arange(16) / 16, 0.1)
        middle_nodes = np.array([f[(len(f) + 1) // 2 - 1, 1] for f in mesh.electrode_facets])
        center_node = int(np.linalg.norm(mesh.nodes, axis=1).argmin())
        pyeit_mesh = PyEITMesh(mesh.nodes, mesh.cells, el_pos=middle_nodes, ref_node=center_node)
        self._greit = GREIT(pyeit_mesh, protocol.create(16))
        is_lung = sum(
            Outline.from_points(geometry.normalize_points(lung)).contains(to_points(mesh.centroids))
            for lung in spec.prior.organs["lungs"].outlines
        )
        self._jacobians = {}
        for lungs in SEARCH_GRID["lungs"]:
            conductivity = np.where(is_lung, lungs, 1.0)
            self._greit.setup(perm=conductivity, jac_normalized=True)
            self._jacobians[lungs] = self._greit.J * conductivity  # w.r.t. log conductivity

    def configure(self, lungs, p, lamb, ratio, grid=RASTER_SIZE):
        """Compute the reconstruction matrix for one point of SEARCH_GRID, on `grid` pixels."""
        greit, points = self._greit, get_pixel_points(grid)
        greit.params |= {"p": p, "lamb": lamb, "ratio": ratio}
        weights = greit._compute_grid_weights(points.real, points.imag)
        greit.H = greit._compute_h(self._jacobians[lungs], weights)
        self._inside = rasterize_outline(self._outline, grid)

    def reconstruct_image(self, reference, voltages):
        """Return the change from `reference` to `voltages`, (grid, grid), NaN outside the body."""
        values = self._greit.solve(abs(voltages), abs(reference), normalize=True)
        return np.where(self._inside, values.reshape(self._inside.shape), np.nan)

    def compute_mean_error(self, breaths):
        """Return the mean relative error on simulated `breaths`, after scaling each image."""
        errors = []
        for expiration, inspiration, truth, _ in breaths:
            image = self.reconstruct_image(expiration, inspiration)
            scaled = image * np.nansum(image * truth) / np.nansum(image**2)
            errors.append(compute_image_error(scaled, truth))
        return float(np.mean(errors))

    def tune_settings(self, breaths):
        """Apply and return the point of SEARCH_GRID with the lowest error on `breaths`."""

        def evaluate_settings(values):
            self.configure(*values)
            return self.compute_mean_error(breaths)

        best_values = min(product(*SEARCH_GRID.values()), key=evaluate_settings)
        self.configure(*best_values)
        return dict(zip(SEARCH_GRID, best_values, strict=True))
