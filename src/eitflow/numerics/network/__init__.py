"""Solvers for resistor networks that share one topology."""

from eitflow.numerics.network.cholesky import CholeskySolver
from eitflow.numerics.network.solver import SOLVE_CHUNK_SIZE, NetworkSolver
from eitflow.numerics.network.topology import Network

__all__ = ["SOLVE_CHUNK_SIZE", "CholeskySolver", "Network", "NetworkSolver"]
