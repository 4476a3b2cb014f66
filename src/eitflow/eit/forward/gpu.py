"""The batched solver on the GPU: one thread per sample runs the same kernel as the CPU."""

from eitflow.eit.forward.cut_elements import compute_area_fraction
from eitflow.eit.forward.solver import BatchedSolver
from eitflow.numerics.network.elimination import EliminationPlan
from eitflow.numerics.network.kernel import compute_transfer_on_thread, count_workspace_rows
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.gpu import DeviceArray, Gpu
from eitflow.runtime.jit import jit_compile

MAX_WORKSPACE_BYTES = 2**32


class GpuSolver:
    """A `BatchedSolver` on device arrays. Call its methods on the GPU's thread."""

    def __init__(self, gpu: Gpu, solver: BatchedSolver) -> None:
        terminal_count, *arrays = solver.plan
        self._gpu = gpu
        self._plan = EliminationPlan(terminal_count, *map(gpu.copy_to_device, arrays))
        self._triangles = gpu.copy_to_device(solver.mesh.cells)
        self._row_count = count_workspace_rows(solver.plan)
        self.max_batch_size = MAX_WORKSPACE_BYTES // (4 * self._row_count)
        """The sample count that fills the workspace."""

    def compute_transfer_matrices(self, conductivity: DeviceArray) -> DeviceArray:
        """Solve for each row of `conductivity`: (sample, cell) -> (sample, terminal, terminal)."""
        gpu, plan, sample_count = self._gpu, self._plan, len(conductivity)
        # Blocks of one warp spread even a small batch over all multiprocessors.
        block_count = -(-sample_count // gpu.warp_size)
        workspace = gpu.allocate_zeros(block_count, self._row_count, gpu.warp_size)
        matrices = gpu.allocate_zeros(sample_count, plan.terminal_count, plan.terminal_count)
        arguments = plan, conductivity, workspace, matrices
        gpu.launch(compute_transfer_on_thread, block_count, gpu.warp_size, *arguments)
        return matrices

    def compute_area_fractions(self, levels: DeviceArray) -> DeviceArray:
        """Return each triangle's fraction with `levels` > 0: (sample, node) -> (sample, cell)."""
        gpu = self._gpu
        fractions = gpu.allocate_zeros(len(levels), len(self._triangles))
        arguments = levels, self._triangles, fractions
        gpu.launch(compute_fractions_on_thread, len(levels), 4 * gpu.warp_size, *arguments)
        return fractions


@jit_compile
def compute_fractions_on_thread(
    sample: int, thread: int, thread_count: int, levels: Array, triangles: Indices, out: Array
) -> None:
    for cell in range(thread, len(triangles), thread_count):
        a, b, c = triangles[cell, 0], triangles[cell, 1], triangles[cell, 2]
        out[sample, cell] = compute_area_fraction(
            levels[sample, a], levels[sample, b], levels[sample, c]
        )
