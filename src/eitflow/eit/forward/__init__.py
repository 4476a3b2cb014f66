"""The complete electrode model, solved as a resistor network."""

from eitflow.eit.forward.cut_elements import compute_area_fractions
from eitflow.eit.forward.fields import Fields, FieldSolver, solve_fields
from eitflow.eit.forward.solver import (
    BatchedSolver,
    ForwardSolver,
    compute_uniform_transfer,
    create_solver,
    map_solves,
)

__all__ = [
    "BatchedSolver",
    "FieldSolver",
    "Fields",
    "ForwardSolver",
    "compute_area_fractions",
    "compute_uniform_transfer",
    "create_solver",
    "map_solves",
    "solve_fields",
]
