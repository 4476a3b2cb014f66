"""The geometry and the simulations of a flow for a body of any shape."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.random import Generator

from eitflow.api import Model
from eitflow.eit.body.mesh_constants import serialize_body
from eitflow.eit.body.mesh_model import MESH_NOISE_MODEL
from eitflow.eit.body.mesh_raster import MeshRaster
from eitflow.eit.body.meshed_body import MeshedBody, build_body
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.difference.pairs import FlooredGapPairs
from eitflow.eit.difference.prior import REFERENCE_TRANSFER_KEY
from eitflow.eit.forward import solve_fields
from eitflow.numerics.network import SOLVE_CHUNK_SIZE
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow_training.tasks.body.flow_task import BodyFlowTask
from eitflow_training.tasks.difference.cases import EvaluationCase
from eitflow_training.tasks.mesh_body.modes import build_raster, compute_modes, compute_projection
from eitflow_training.tasks.mesh_body.prior import create_center_sampler
from eitflow_training.tasks.mesh_body.scoring import iter_evaluation_cases
from eitflow_training.tasks.mesh_body.simulation import SimulatedMesh

_TRAINING_REFINEMENTS = np.linspace(0.68, 0.82, 8)
"""One for each mesh. The meshes differ, so that the flow cannot learn the errors of one."""


class MeshBodyTask(BodyFlowTask):
    _pairs: FlooredGapPairs

    def __init__(self, spec: BodySpec) -> None:
        _validate_spec(spec)
        # With their shared reference, the samples of a chunk fill the solver's lanes.
        super().__init__(spec, MESH_NOISE_MODEL, chunk_size=4 * SOLVE_CHUNK_SIZE - 1)
        self._pairs = FlooredGapPairs(spec.electrodes)

    @cached_property
    def _body(self) -> MeshedBody:
        return build_body(self._spec)

    @cached_property
    def _raster(self) -> MeshRaster:
        return build_raster(self._body.mesh)

    @cached_property
    def _modes(self) -> Array:
        return compute_modes(self._raster, self._spec.modes)

    @cached_property
    def _meshes(self) -> list[tuple[SimulatedMesh, Array]]:
        """The meshes, each with its projection onto the image basis, (cell, mode)."""
        rng, spec = np.random.default_rng(0), self._spec
        centers = create_center_sampler(self._body.mesh)
        meshes = [build_body(spec, refinement).mesh for refinement in _TRAINING_REFINEMENTS]
        return [
            (
                SimulatedMesh(spec, mesh, centers, rng),
                compute_projection(self._raster, self._modes, mesh),
            )
            for mesh in meshes
        ]

    def _simulate_chunk(self, count: int, rng: Generator) -> Arrays:
        mesh, projection = self._meshes[rng.integers(len(self._meshes))]
        samples = mesh.prior_sampler(count, rng)
        reference, changes = mesh.simulate_samples(samples, rng)
        relative = self._pairs.project_change(changes) / self._pairs.project_transfer(reference)
        return {
            "changes": relative.astype(np.float16),
            "images": (samples.change @ projection).astype(np.float16),
            "amplitudes": samples.amplitudes,
            "turns": np.zeros(count, np.float32),
        }

    def _fit_prior_constants(self, changes: Array, rng: Generator) -> Arrays:
        return {
            **self._fit_whitening(changes),
            **serialize_body(self._body),
            REFERENCE_TRANSFER_KEY: solve_fields(self._body.mesh).transfer,
            "modes": self._modes,
            "raster_mask": self._raster.mask,
        }

    def _iter_evaluation_cases(
        self, model: Model, frame_count: int, rng: Generator
    ) -> Iterator[EvaluationCase]:
        return iter_evaluation_cases(self._spec, model, frame_count, rng)


def _validate_spec(spec: BodySpec) -> None:
    if not 8 <= spec.electrodes <= 32:
        raise InputError(
            f"problem.electrodes is {spec.electrodes}, but a flow needs 8 to 32; "
            'set network.kind = "gaussian"'
        )
    ring_keys = {
        "belt": spec.belt,
        "breathes": spec.breathes,
        "prior.organs": spec.training_prior.organs,
        "prior.spreading": spec.training_prior.spreading,
        "errors.movement": spec.errors.movement,
    }
    if key := next(filter(ring_keys.get, ring_keys), None):
        raise InputError(
            f"problem.{key} needs a 2D outline with one ring of electrodes and a prior; remove it"
        )
