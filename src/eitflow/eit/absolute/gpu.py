"""The images and the simulated readings of the benchmark's priors, computed on the GPU."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from eitflow.eit.absolute import star
from eitflow.eit.absolute.binary_prior import build_binary_statistics
from eitflow.eit.absolute.fields import (
    MAX_FIELD_VALUE,
    LevelSetPrior,
    LogNormalPrior,
    build_continuous_statistics,
)
from eitflow.eit.absolute.forward import BenchmarkForwardModel, LatentSimulator
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.forward import BatchedSolver
from eitflow.eit.forward.gpu import GpuSolver
from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_raster import (
    DeviceField,
    GpuRasterizer,
    compute_pixel_statistics,
    create_linear_field,
)
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import EngineError
from eitflow.runtime.gpu import DeviceArray, Gpu
from eitflow.runtime.jit import jit_compile

_TRANSFER_TOLERANCE_OHMS = 1e-4

_compute_radius: Callable[[Any], Any] = jit_compile(star.compute_radius)
_get_gpu_solver = cache(GpuSolver)


def create_absolute_reducer(
    gpu: Gpu,
    prior_name: PriorName,
    grid: int,
    threshold: float,
    get_transform: Callable[[FrameFeatures], Array],
) -> GpuImageReducer:
    """Return the reducer for images of `grid`² pixels; `get_transform` yields the prior's latents.

    Under the log-normal prior, an inclusion is where the conductivity exceeds `threshold`.
    """
    reduce = _get_rasterizer(gpu, prior_name, grid).reduce_statistics
    if prior_name == "lognormal":
        reduce_field = partial(reduce, partial(_reduce_log_conductivity, threshold))
        return GpuImageReducer(get_transform, reduce_field, partial(_build_field_images, grid))
    build_images = partial(build_binary_statistics, grid=grid)
    return GpuImageReducer(get_transform, partial(reduce, _count_coverage), build_images)


def create_simulator(
    gpu: Gpu | None, prior_name: PriorName, forward_model: BenchmarkForwardModel
) -> LatentSimulator:
    """Return a simulator that runs on `gpu`, or on the CPU if it is None."""
    if gpu is None:
        return LatentSimulator(prior_name, forward_model)
    return GpuSimulator(gpu, prior_name, forward_model)


class GpuSimulator(LatentSimulator):
    """Solves large batches on the GPU, and merges concurrent calls from several threads."""

    def __init__(
        self, gpu: Gpu, prior_name: PriorName, forward_model: BenchmarkForwardModel
    ) -> None:
        super().__init__(prior_name, forward_model)
        self._gpu = gpu
        self._gpu_solver = _get_gpu_solver(gpu, forward_model.solver)
        self._device_conductivity = _get_conductivity_map(gpu, prior_name, forward_model.solver)
        self._reading_map = gpu.copy_to_device(forward_model.reading_map)
        _check_solver(gpu, prior_name, forward_model.solver)

    def __call__(self, latents: Array) -> Array:
        if len(latents) < self._gpu.min_solver_batch_size:
            return super().__call__(latents)
        max_call_count = max(self._gpu_solver.max_batch_size // len(latents), 1)
        return self._gpu.submit_batched(
            self._simulate_calls, latents, max_batch_size=max_call_count, key=max_call_count
        )

    def _simulate_calls(self, calls: list[Array]) -> list[Array]:
        latents, size = np.concatenate(calls), self._gpu_solver.max_batch_size
        starts = range(0, len(latents), size)
        chunks = [self._simulate_chunk(latents[start : start + size]) for start in starts]
        readings = chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
        return np.split(readings, np.cumsum([len(call) for call in calls[:-1]], dtype=int))

    def _simulate_chunk(self, latents: Array) -> Array:
        conductivity = self._device_conductivity(self._gpu.copy_to_device(latents))
        matrices = self._gpu_solver.compute_transfer_matrices(conductivity)
        return self._gpu.copy_to_host(matrices.reshape(len(latents), -1) @ self._reading_map)


@cache
def _check_solver(gpu: Gpu, prior_name: PriorName, solver: BatchedSolver) -> None:
    """Compile the kernels, and raise `EngineError` unless they reproduce the CPU's results."""
    prior = PRIORS[prior_name]
    latents = np.random.default_rng(0).standard_normal((2, prior.dimension))
    to_conductivity = _get_conductivity_map(gpu, prior_name, solver)
    solve = _get_gpu_solver(gpu, solver).compute_transfer_matrices
    actual = gpu.copy_to_host(gpu.run(lambda: solve(to_conductivity(gpu.copy_to_device(latents)))))
    expected = solver.compute_transfer_matrices(prior.build_conductivity_map(solver.mesh)(latents))
    if not (error := np.abs(actual - expected).max()) < _TRANSFER_TOLERANCE_OHMS:
        raise EngineError(
            f"the GPU's solver differs from the CPU's by {error:.2g} ohms (tolerance "
            f"{_TRANSFER_TOLERANCE_OHMS:g}); set CUDA_VISIBLE_DEVICES=-1 to disable the GPU"
        )


@cache
def _get_conductivity_map(gpu: Gpu, prior_name: PriorName, solver: BatchedSolver) -> DeviceField:
    """Return `AbsolutePrior.build_conductivity_map(solver.mesh)` for device arrays."""
    if prior_name == "lognormal":
        log_conductivity = _create_field(gpu, prior_name, solver.mesh.centroids)
        return lambda latents: np.exp(log_conductivity(latents))
    levels = _create_field(gpu, prior_name, solver.mesh.nodes)
    return lambda latents: 1 + _get_gpu_solver(gpu, solver).compute_area_fractions(levels(latents))


@lru_cache(maxsize=16)
def _get_rasterizer(gpu: Gpu, prior_name: PriorName, grid: int) -> GpuRasterizer:
    return GpuRasterizer(partial(_create_field, gpu, prior_name), grid)


def _create_field(gpu: Gpu, prior_name: PriorName, points: Array) -> DeviceField:
    """Return the level set of a binary prior, or else the log conductivity, at `points`."""
    if prior_name == "star":
        return partial(_evaluate_star_levels, gpu, gpu.copy_to_device(points))
    prior = LogNormalPrior if prior_name == "lognormal" else LevelSetPrior
    return create_linear_field(gpu, prior.field.build_evaluator(points)(np.eye(prior.dimension)))


def _count_coverage(levels: DeviceArray) -> tuple[list[DeviceArray], DeviceArray]:
    is_inclusion = levels > 0
    return [is_inclusion.sum(axis=0)], is_inclusion.sum(axis=1)


def _reduce_log_conductivity(
    threshold: float, log_conductivity: DeviceArray
) -> tuple[list[DeviceArray], DeviceArray]:
    conductivity = np.exp(log_conductivity.clip(-MAX_FIELD_VALUE, MAX_FIELD_VALUE))
    is_inclusion = conductivity > threshold
    statistics = [*compute_pixel_statistics(conductivity), is_inclusion.mean(axis=0)]
    return statistics, is_inclusion.sum(axis=1)


def _build_field_images(grid: int, *arrays: Array | Indices) -> ImageStatistics:
    *rows, pixel_counts = arrays
    return build_continuous_statistics(np.array(rows), pixel_counts / len(rows[0]), grid)


def _evaluate_star_levels(gpu: Gpu, points: DeviceArray, latents: DeviceArray) -> DeviceArray:
    sample_count = len(latents)
    shapes = gpu.allocate_zeros(sample_count, 2, star.LATENTS_PER_INCLUSION)
    levels = gpu.allocate_zeros(sample_count, len(points))
    gpu.launch(decode_shapes_on_thread, sample_count, 2, latents.reshape(shapes.shape), shapes)
    gpu.launch(evaluate_levels_on_thread, sample_count, 4 * gpu.warp_size, shapes, points, levels)
    return levels


@jit_compile
def decode_shapes_on_thread(
    sample: int, inclusion: int, _: int, latents: Array, shapes: Array
) -> None:
    star.decode_inclusion(latents[sample, inclusion], shapes[sample, inclusion])


@jit_compile
def evaluate_levels_on_thread(
    sample: int, thread: int, thread_count: int, shapes: Array, points: Array, out: Array
) -> None:
    first, second = shapes[sample, 0], shapes[sample, 1]
    for point in range(thread, len(points), thread_count):
        x, y = points[point, 0], points[point, 1]
        first_series, first_distance = star.evaluate_series(first, x, y)
        second_series, second_distance = star.evaluate_series(second, x, y)
        out[sample, point] = max(
            _compute_radius(first_series) - first_distance,
            _compute_radius(second_series) - second_distance,
        )
