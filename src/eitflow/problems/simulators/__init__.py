"""The built-in simulators, each in the module of the same name."""

from importlib import import_module

from eitflow.problems.simulators.base import Simulator, SimulatorWithSolution, UnavailableSimulator
from eitflow.problems.spec import SimulatorSpec

__all__ = ["Simulator", "SimulatorWithSolution", "load_simulator"]


def load_simulator(spec: SimulatorSpec) -> Simulator:
    """Import the simulator that `spec` names, or return a placeholder for a user-defined one."""
    if spec.simulator is None:
        return UnavailableSimulator()
    simulator: Simulator = import_module(f"{__name__}.{spec.simulator.replace('-', '_')}").SIMULATOR
    return simulator
