"""The prior, geometry and features of a 2D body with one ring of electrodes."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import linalg

from eitflow.api import Model
from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.pixels import (
    RASTER_SIZE,
    get_pixel_points,
    interpolate_at_points,
    rasterize_outline,
)
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.difference.prior import BODY_NOISE_MODEL
from eitflow.eit.geometry.outline import to_points
from eitflow.runtime.arrays import Array, Arrays
from eitflow_training.tasks.body.flow_task import BodyFlowTask
from eitflow_training.tasks.body.prior import BodyPriorSampler
from eitflow_training.tasks.body.scoring import iter_evaluation_cases
from eitflow_training.tasks.body.simulation import SimulatedBody
from eitflow_training.tasks.difference.cases import EvaluationCase

_BELT_ROTATIONS = (0.0,) * 7 + tuple(np.linspace(-0.5, 0.5, 17))
"""One per mesh. Zero is repeated because most belts have an electrode at the top."""
_FIXED_MESH_COUNT = 6
_SAMPLES_FOR_MODES = 3000


class BodyTask(BodyFlowTask):
    def __init__(self, spec: BodySpec) -> None:
        super().__init__(spec, BODY_NOISE_MODEL, chunk_size=64)

    @cached_property
    def _modes(self) -> Array:
        return _fit_image_modes(self._spec)

    @cached_property
    def _bodies(self) -> list[tuple[SimulatedBody, Array]]:
        """The bodies, each with its projection onto the image basis, (element, mode)."""
        rng, spec = np.random.default_rng(0), self._spec
        rotations = _BELT_ROTATIONS if spec.belt else (0.0,) * _FIXED_MESH_COUNT
        bodies = [SimulatedBody(spec, angle, spec.mesh_refinement, rng) for angle in rotations]
        return [(body, self._compute_projection(body)) for body in bodies]

    def _compute_projection(self, body: SimulatedBody) -> Array:
        values = interpolate_at_points(self._modes, to_points(body.mesh.centroids))
        weighted = values * body.mesh.volumes
        return np.linalg.solve(weighted @ values.T, weighted).T.astype(np.float32)

    def _simulate_chunk(self, count: int, rng: Generator) -> Arrays:
        body, projection = self._bodies[rng.integers(len(self._bodies))]
        samples = body.prior_sampler(count, rng)
        references, changes = map(self._pairs.project_transfer, body.simulate_samples(samples, rng))
        return {
            "changes": (changes / references).astype(np.float16),
            "images": (samples.change @ projection).astype(np.float16),
            "amplitudes": samples.amplitudes,
            "turns": np.full(count, body.rotation, np.float32),  # the key in cached shards
        }

    def _fit_prior_constants(self, changes: Array, rng: Generator) -> Arrays:
        references = [
            body.simulate_samples(body.prior_sampler(8, rng), rng)[0]
            for body, _ in self._bodies * 4
        ]
        return self._fit_whitening(changes) | {
            "uniform": np.array(references).mean(axis=(0, 1), dtype=np.float64),
            "modes": self._modes,
        }

    def _iter_evaluation_cases(
        self, model: Model, frame_count: int, rng: Generator
    ) -> Iterator[EvaluationCase]:
        return iter_evaluation_cases(self._spec, model, frame_count, rng)


def _fit_image_modes(spec: BodySpec) -> Array:
    """Return the prior's principal components, (mode, row, column).

    Each has a mean square of 1 inside the outline, and is extrapolated beyond it.
    """
    geometry = BodyGeometry.from_spec(spec)
    sampler = BodyPriorSampler(spec.training_prior, geometry, get_pixel_points(RASTER_SIZE).ravel())
    images = sampler(_SAMPLES_FOR_MODES, np.random.default_rng(0)).change
    inside = rasterize_outline(geometry.outline, RASTER_SIZE).ravel()
    images /= np.linalg.norm(images[:, inside], axis=1, keepdims=True) + 1e-9
    moments = (images[:, inside].T @ images).astype(np.float64)
    pixel_count = inside.sum()
    leading = pixel_count - min(spec.modes, pixel_count), pixel_count - 1
    variances, axes = linalg.eigh(moments[:, inside], subset_by_index=leading)
    modes = axes.T @ moments / np.maximum(variances, 1e-7 * variances[-1])[:, None]
    modes[:, inside] = axes.T
    scaled: Array = np.sqrt(pixel_count) * modes[::-1]
    return scaled.reshape(-1, RASTER_SIZE, RASTER_SIZE).astype(np.float16)
