"""Symbolic Kron reduction: the updates that reduce a network to its terminals, for all samples.

Eliminating node k adds wᵢₖ wⱼₖ / Σₘ wₖₘ to the conductance wᵢⱼ between each two of its neighbors.
The conductances are an upper triangular matrix in compressed sparse row (CSR) format, with one
slot for each edge, fill-in included. Updates are grouped by the row that they change
(left-looking), which therefore stays in the cache.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from eitflow.numerics.network.topology import Network
from eitflow.runtime.arrays import Array, Indices


class EliminationPlan(NamedTuple):
    """The index arrays of the kernels. Nodes are numbered in elimination order."""

    terminal_count: int
    fixed_conductances: Array
    """(slot,): the part of each conductance that depends on no element."""
    element_slots: Indices
    """(element, edge)"""
    element_conductances: Array
    """(element, edge), at conductivity 1."""
    row_offsets: Indices
    """(node + 1,): the first slot of each row."""
    source_offsets: Indices
    """(node + 1,): the index of each row's first entry in `sources`."""
    sources: Indices
    """(source, 2): an eliminated neighbor k of the row's node i, and the slot of wᵢₖ."""
    targets: Indices
    """For each source and each wⱼₖ after its slot, the index of wᵢⱼ within row i."""
    column_indices: Indices
    """(slot,): the later of the edge's two nodes."""
    node_ranks: Indices
    """(node,): the index in elimination order of each of the network's nodes."""


def plan_elimination(network: Network) -> EliminationPlan:
    """Order the nodes of `network` to limit fill-in, and list the updates that eliminate them."""
    inner_count = network.inner_node_count
    node_count = inner_count + network.terminal_count
    edges = np.concatenate([network.element_edges.reshape(-1, 2), network.fixed_edges])
    ranks = _rank_nodes(edges, inner_count, node_count)
    rows = _compute_fill_pattern(ranks[edges], inner_count, node_count)
    degrees = [len(row) for row in rows]
    row_offsets = np.cumsum([0, *degrees])
    row_indices, column_indices = np.repeat(np.arange(node_count), degrees), np.concatenate(rows)
    slot_keys = row_indices * node_count + column_indices

    def find_slots(endpoints: Indices) -> Indices:
        keys = endpoints.min(axis=-1) * node_count + endpoints.max(axis=-1)
        return np.asarray(np.searchsorted(slot_keys, keys), np.uint32)

    def find_targets(slot: int) -> Indices:
        later_columns = column_indices[slot + 1 : row_offsets[row_indices[slot] + 1]]
        return np.asarray(rows[column_indices[slot]].searchsorted(later_columns), np.uint16)

    source_slots = np.argsort(column_indices[: row_offsets[inner_count]], kind="stable")
    fixed_slots = find_slots(ranks[network.fixed_edges])
    fixed_conductances = np.bincount(fixed_slots, network.fixed_conductances, len(slot_keys))
    return EliminationPlan(
        terminal_count=network.terminal_count,
        fixed_conductances=fixed_conductances.astype(np.float32),
        element_slots=find_slots(ranks[network.element_edges]),
        element_conductances=np.ascontiguousarray(network.element_conductances, np.float32),
        row_offsets=row_offsets,
        source_offsets=np.searchsorted(column_indices[source_slots], np.arange(node_count + 1)),
        sources=np.column_stack([row_indices[source_slots], source_slots]),
        targets=np.concatenate([find_targets(slot) for slot in source_slots]),
        column_indices=column_indices,
        node_ranks=ranks,
    )


def _rank_nodes(edges: Indices, inner_count: int, node_count: int) -> Indices:
    """Return each node's index in SuperLU's minimum-degree order, with the terminals last."""
    shape = (node_count, node_count)
    adjacency = sparse.coo_array((np.ones(len(edges)), edges.T), shape=shape).tocsc()
    adjacency = (adjacency + adjacency.T)[:inner_count, :inner_count]
    diagonally_dominant = sparse.diags_array(adjacency.sum(axis=0) + 1) - adjacency
    factors = splu(diagonally_dominant.tocsc(), "MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return np.concatenate([factors.perm_c, np.arange(inner_count, node_count)])


def _compute_fill_pattern(edges: Indices, inner_count: int, node_count: int) -> list[Indices]:
    """Return the sorted neighbors that each node has when it is eliminated."""
    rows: list[set[int]] = [set() for _ in range(inner_count)]
    rows += [set(range(terminal + 1, node_count)) for terminal in range(inner_count, node_count)]
    for first, second in np.sort(edges).tolist():
        rows[first].add(second)
    for neighbors in rows[:inner_count]:
        parent = min(neighbors)  # in the elimination tree
        rows[parent] |= neighbors - {parent}
    return [np.array(sorted(neighbors), dtype=np.int64) for neighbors in rows]
