"""Kernels that execute an elimination plan. All samples take the same steps.

The steps are written for one sample, and allocate nothing. Numba compiles them for a buffer of
floats on a GPU thread, and for a buffer of SIMD vectors, with one sample in each lane, on a CPU.
"""

from typing import NamedTuple

import numpy as np

from eitflow.numerics.network.elimination import EliminationPlan
from eitflow.numerics.simd import LANE_COUNT, transpose_from_lanes, transpose_to_lanes, view_vectors
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile, jit_helper

_ZERO, _ONE = np.float32(0), np.float32(1)


class Workspace(NamedTuple):
    """Views into one buffer."""

    matrix: Array
    """(terminal²,): at the start of the buffer."""
    conductances: Array
    """(slot,)"""
    inverse_totals: Array
    """(node,): 1 / Σₘ wₖₘ for each eliminated node k."""
    row: Array
    """(node,): the row that is being updated."""


def count_workspace_rows(plan: EliminationPlan) -> int:
    """Return the length of the buffer that a `Workspace` for `plan` occupies."""
    return plan.terminal_count**2 + len(plan.fixed_conductances) + 2 * len(plan.node_ranks)


@jit_compile
def compute_transfer_matrices(
    plan: EliminationPlan, conductivity: Array, inputs: Array, buffer: Array, out: Array
) -> None:
    """Fill `out` (sample, terminal²) from `conductivity` (sample, element).

    `inputs`, (element, lane), and `buffer`, (workspace row, lane), are scratch memory.
    """
    workspace = _split_buffer(plan, view_vectors(buffer))
    for start in range(0, len(conductivity), LANE_COUNT):
        transpose_to_lanes(conductivity, start, inputs)
        _solve_network(plan, view_vectors(inputs), workspace)
        transpose_from_lanes(buffer[: out.shape[1]], out, start)


@jit_compile
def compute_transfer_on_thread(
    block: int,
    thread: int,
    thread_count: int,
    plan: EliminationPlan,
    conductivity: Array,
    buffer: Array,
    out: Array,
) -> None:
    """Fill one thread's sample of `out` (sample, terminal, terminal), without SIMD.

    `buffer` is (block, row, thread), so that the memory accesses of a GPU's threads are coalesced.
    """
    sample, n = block * thread_count + thread, plan.terminal_count
    if sample < len(conductivity):
        workspace = _split_buffer(plan, buffer[block, :, thread])
        _solve_network(plan, conductivity[sample], workspace)
        for i in range(n):
            for j in range(n):
                out[sample, i, j] = workspace.matrix[i * n + j]


@jit_compile
def compute_potentials(
    plan: EliminationPlan,
    conductivity: Array,
    terminal_potentials: Array,
    inputs: Array,
    buffer: Array,
    out: Array,
) -> None:
    """Fill `out` (sample, node), in elimination order, with the Dirichlet problem's potentials.

    `terminal_potentials` is (sample, terminal). The rest is as in `compute_transfer_matrices`.
    """
    inner_count = len(plan.node_ranks) - plan.terminal_count
    workspace = _split_buffer(plan, view_vectors(buffer))
    potentials = buffer[-len(plan.node_ranks) :]  # `workspace.row`, which elimination leaves free
    for start in range(0, len(conductivity), LANE_COUNT):
        transpose_to_lanes(conductivity, start, inputs)
        _load_conductances(plan, view_vectors(inputs), workspace)
        _eliminate_nodes(plan, workspace, inner_count)
        transpose_to_lanes(terminal_potentials, start, potentials[inner_count:])
        _substitute_backward(plan, workspace, inner_count)
        transpose_from_lanes(potentials, out, start)


@jit_helper
def _substitute_backward(plan: EliminationPlan, workspace: Workspace, inner_count: int) -> None:
    """Set each inner potential to the weighted mean over the node's neighbors at elimination."""
    _, conductances, inverse_totals, potentials = workspace
    for node in range(inner_count - 1, -1, -1):
        first, stop = plan.row_offsets[node], plan.row_offsets[node + 1]
        current = conductances[first] * potentials[plan.column_indices[first]]
        for slot in range(first + 1, stop):
            current += conductances[slot] * potentials[plan.column_indices[slot]]
        potentials[node] = current * inverse_totals[node]


@jit_helper
def _solve_network(plan: EliminationPlan, conductivity: Array, workspace: Workspace) -> None:
    """Leave the transfer matrix of `conductivity`, (element,), in `workspace.matrix`."""
    _load_conductances(plan, conductivity, workspace)
    _eliminate_nodes(plan, workspace, len(plan.node_ranks) - 1)
    _invert_laplacian(plan, workspace)


@jit_helper
def _load_conductances(plan: EliminationPlan, conductivity: Array, workspace: Workspace) -> None:
    conductances = workspace.conductances
    for slot in range(len(conductances)):
        conductances[slot] = plan.fixed_conductances[slot]
    for element in range(len(conductivity)):
        sigma = conductivity[element]
        for edge in range(plan.element_slots.shape[1]):
            slot = plan.element_slots[element, edge]
            conductances[slot] += plan.element_conductances[element, edge] * sigma


@jit_helper
def _eliminate_nodes(plan: EliminationPlan, workspace: Workspace, node_count: int) -> None:
    """Update the first `node_count` rows to their values at their node's elimination."""
    _, conductances, inverse_totals, row = workspace
    update = np.uint64(0)
    for node in range(node_count):
        row_start = plan.row_offsets[node]
        degree = plan.row_offsets[node + 1] - row_start
        for index in range(degree):
            row[index] = conductances[row_start + index]
        for source in range(plan.source_offsets[node], plan.source_offsets[node + 1]):
            eliminated, source_slot = plan.sources[source, 0], plan.sources[source, 1]
            factor = conductances[source_slot] * inverse_totals[eliminated]
            source_end = np.uint64(plan.row_offsets[eliminated + 1])
            for slot in range(np.uint64(source_slot + 1), source_end):
                row[plan.targets[update]] += factor * conductances[slot]
                update += np.uint64(1)
        conductances[row_start] = total = row[0]
        for index in range(1, degree):
            conductances[row_start + index] = row[index]
            total += row[index]
        inverse_totals[node] = _ONE / total


@jit_helper
def _invert_laplacian(plan: EliminationPlan, workspace: Workspace) -> None:
    """Compute the pseudo-inverse of the terminals' Laplacian G, as (G + 11ᵀ/n)⁻¹ − 11ᵀ/n."""
    n, matrix, conductances = plan.terminal_count, workspace.matrix, workspace.conductances
    offset = np.float32(1 / n)
    for entry in range(n * n):
        matrix[entry] = offset
    slot = plan.row_offsets[len(plan.node_ranks) - n]
    for i in range(n):
        for j in range(i + 1, n):
            matrix[i * n + i] += conductances[slot]
            matrix[j * n + j] += conductances[slot]
            matrix[i * n + j] = matrix[j * n + i] = offset - conductances[slot]
            slot += 1
    _run_gauss_jordan(matrix, workspace.row, n)
    for entry in range(n * n):
        matrix[entry] = matrix[entry] - offset


@jit_helper
def _run_gauss_jordan(matrix: Array, row: Array, n: int) -> None:
    """Invert `matrix` in place, without pivoting, as it is positive definite."""
    for pivot in range(n):
        factor = _ONE / matrix[pivot * n + pivot]
        matrix[pivot * n + pivot] = _ONE
        for j in range(n):
            row[j] = matrix[pivot * n + j] * factor
        for i in range(n):
            factor = matrix[i * n + pivot]
            matrix[i * n + pivot] = _ZERO
            for j in range(n):
                matrix[i * n + j] = matrix[i * n + j] - factor * row[j]
        for j in range(n):
            matrix[pivot * n + j] = row[j]


@jit_helper
def _split_buffer(plan: EliminationPlan, buffer: Array) -> Workspace:
    matrix_end, node_count = plan.terminal_count * plan.terminal_count, len(plan.node_ranks)
    slots_end = matrix_end + len(plan.fixed_conductances)
    return Workspace(
        buffer[:matrix_end],
        buffer[matrix_end:slots_end],
        buffer[slots_end : slots_end + node_count],
        buffer[slots_end + node_count :],
    )
