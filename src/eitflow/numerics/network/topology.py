"""The description of a resistor network."""

from dataclasses import dataclass

from eitflow.runtime.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Network:
    """A resistor network whose conductances are affine in its elements' conductivities.

    The inner nodes are numbered first, then the terminals. Parallel edges add up.
    """

    inner_node_count: int
    terminal_count: int
    element_edges: Indices
    """(element, edge, 2): the node indices of each element's edges."""
    element_conductances: Array
    """(element, edge), at conductivity 1."""
    fixed_edges: Indices
    """(edge, 2): the edges whose conductance is the same in every sample."""
    fixed_conductances: Array
    """(edge,)"""
