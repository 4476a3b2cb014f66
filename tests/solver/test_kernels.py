"""The GPU solver, in numba's CUDA simulator."""

import numpy as np
import pytest

from eitflow.eit.absolute.forward import build_forward_model
from eitflow.eit.absolute.gpu import GpuSimulator
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.forward import BatchedSolver
from eitflow.eit.forward.gpu import GpuSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from testing.gpu_checks import compute_solver_error
from testing.gpu_fixture import get_fake_gpu_fixture


@pytest.fixture
def gpu():
    return get_fake_gpu_fixture().gpu


def test_transfer_matrices_match_the_cpu(gpu):
    solver = BatchedSolver(build_disk_mesh(7, 0.3, refinement=0.5))
    sample_count = 2 * gpu.warp_size + 1  # The last block is not full.
    conductivity = np.random.default_rng(0).lognormal(size=(sample_count, len(solver.mesh.cells)))
    solve = GpuSolver(gpu, solver).compute_transfer_matrices
    actual = gpu.copy_to_host(gpu.run(lambda: solve(gpu.copy_to_device(conductivity))))
    np.testing.assert_allclose(actual, solver.compute_transfer_matrices(conductivity), atol=1e-6)


@pytest.mark.parametrize("prior_name", PRIORS)
def test_simulated_readings_match_the_cpu(gpu, prior_name):
    assert compute_solver_error(gpu, prior_name, sample_count=5) < 1


def test_merged_calls_receive_their_own_rows(gpu, monkeypatch):
    simulator = GpuSimulator(gpu, "lognormal", build_forward_model())
    monkeypatch.setattr(simulator._gpu_solver, "max_batch_size", 4)
    calls = np.split(np.random.default_rng(0).standard_normal((9, 256), np.float32), [2, 3])
    outputs = gpu.run(lambda: simulator._simulate_calls(calls))
    for latents, readings in zip(calls, outputs, strict=True):
        np.testing.assert_allclose(readings, simulator(latents), atol=1e-7)
