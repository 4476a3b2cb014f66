"""pyEIT on the benchmark rig, configured in its favor.

Its point electrodes are calibrated by noise-free readings at conductivity 1, its images are clipped
to the prior's two values, and its settings are tuned on other samples from the same prior.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pyeit.mesh
from pyeit.eit import protocol
from pyeit.eit.jac import JAC
from scipy.spatial import KDTree

from benchmarks.peers.method import TRAINED_DIRECTORY, Method
from eitflow.eit.absolute.forward import FINE_REFINEMENT, compute_uniform_readings
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.absolute.scoring import compute_rmse, simulate_prior_frames

SETTINGS_PATH = TRAINED_DIRECTORY / "pyeit.json"
TUNING_FRAME_COUNT = 12
MAX_ITERATIONS = 4

PyEitSettings = dict[str, Any]


class PyEit:
    def __init__(self, spacing: float = 0.1) -> None:
        angles = 2 * np.pi * np.arange(16) / 16
        mesh = pyeit.mesh.create(
            h0=spacing, p_fix=np.column_stack([np.cos(angles), np.sin(angles)])
        )
        ring = protocol.create(16)
        benchmark_protocol = protocol.PyEITProtocol(
            ring.ex_mat[:15], ring.meas_mat[:15], ring.keep_ba[:240]
        )
        self.mesh = ElectrodeMesh(mesh.node[:, :2], mesh.element, electrode_facets=())
        self._jac = JAC(mesh, benchmark_protocol)
        self._uniform = self._jac.fwd.solve_eit(1.0)
        self._scale = self._uniform / compute_uniform_readings(FINE_REFINEMENT)
        self._element_at_pixel = KDTree(self.mesh.centroids).query(get_pixel_centers(64))[1]

    def compute_readings(self, conductivity: Array) -> Array:
        """Solve the forward problem: (sample, element) -> (sample, reading)."""
        rows = conductivity.astype(float)
        return np.array([self._jac.fwd.solve_eit(row) for row in rows]) / self._scale

    def create_linear_solver(self, p: float, lamb: float) -> Callable[[Array], Array]:
        """Return a map from readings to each element's change, valid until the next call."""
        self._jac.setup(p, lamb, perm=1.0)
        return lambda voltages: self._jac.solve(voltages * self._scale, self._uniform)

    def run_gauss_newton(self, voltages: Array, p: float, lamb: float, count: int) -> list[Array]:
        """Return the change in each element after each of `count` Gauss–Newton iterations."""
        steps = self._jac.gn(voltages * self._scale, 1.0, count, 0, p, lamb, generator=True)
        return [conductivity - 1 for conductivity in steps]

    def render_image(self, change: Array, gain: float) -> Array:
        return to_image((1 + gain * change).clip(1, 2)[..., self._element_at_pixel], 64)


def iter_methods() -> Iterator[Method]:
    peer = PyEit()
    linear, iterated = json.loads(SETTINGS_PATH.read_text())
    linear_image, iterated_image = (
        partial(peer.render_image, gain=settings.pop("gain")) for settings in (linear, iterated)
    )
    solve = peer.create_linear_solver(**linear)
    yield Method("pyEIT", "one step", lambda voltages: (linear_image(solve(voltages)), None))
    yield Method(
        "pyEIT",
        f"{iterated['count']} Gauss–Newton steps",
        lambda voltages: (iterated_image(peer.run_gauss_newton(voltages, **iterated)[-1]), None),
    )


def tune_settings() -> None:
    """Grid-search the one-step and the iterated method, and write the best settings of both."""
    latents, frames = simulate_prior_frames("star", TUNING_FRAME_COUNT, np.random.default_rng(1))
    peer, truths = PyEit(), PRIORS["star"].rasterize(latents, 64)

    def select_best(trials: Iterator[tuple[PyEitSettings, Array]]) -> PyEitSettings:
        errors = (
            (compute_rmse(peer.render_image(changes, gain), truths), {**settings, "gain": gain})
            for (settings, changes), gain in product(trials, (1, 1.2, 1.4, 1.7, 2, 2.5))
        )
        return min(errors, key=lambda error: error[0])[1]

    def iter_linear_trials() -> Iterator[tuple[PyEitSettings, Array]]:
        for p, lamb in product((0, 0.25, 0.5, 0.75), np.logspace(-5, 1, 13)):
            yield (
                {"p": p, "lamb": lamb},
                np.array(list(map(peer.create_linear_solver(p, lamb), frames))),
            )

    def iter_iterated_trials(p: float, lamb: float) -> Iterator[tuple[PyEitSettings, Array]]:
        """Search upward from the one-step `lamb`, as each iteration weakens regularization."""
        for stronger in lamb * np.array([1, 3, 10]):
            changes = np.array(
                [peer.run_gauss_newton(frame, p, stronger, MAX_ITERATIONS) for frame in frames]
            )
            for count in range(2, MAX_ITERATIONS + 1):
                yield {"p": p, "lamb": stronger, "count": count}, changes[:, count - 1]

    linear = select_best(iter_linear_trials())
    iterated = select_best(iter_iterated_trials(linear["p"], linear["lamb"]))
    SETTINGS_PATH.write_text(json.dumps([linear, iterated], indent=2) + "\n")
