"""Real-time Bayesian imaging for electrical impedance tomography."""

from importlib import import_module
from typing import TYPE_CHECKING

from eitflow.runtime.errors import (
    BundleError,
    ConflictError,
    EitflowError,
    EngineError,
    InputError,
    NotFoundError,
    ServiceError,
    UnavailableError,
)

if TYPE_CHECKING:
    from eitflow.api import Model, ProblemModel, load
    from eitflow.client import Client
    from eitflow.io.readers import read
    from eitflow.lung_api import LungAnalysis, analyze
    from eitflow.schemas.problem_results import ProblemResult
    from eitflow.schemas.results import Breath, Result
    from eitflow.simulation import create_simulator, simulate

__all__ = [
    "Breath",
    "BundleError",
    "Client",
    "ConflictError",
    "EitflowError",
    "EngineError",
    "InputError",
    "LungAnalysis",
    "Model",
    "NotFoundError",
    "ProblemModel",
    "ProblemResult",
    "Result",
    "ServiceError",
    "UnavailableError",
    "analyze",
    "create_simulator",
    "load",
    "read",
    "simulate",
]

# Imported on first use, so that a client or a gateway never loads numba or ONNX Runtime.
_MODULES_BY_NAME = {
    "Breath": "schemas.results",
    "Client": "client",
    "LungAnalysis": "lung_api",
    "Model": "api",
    "ProblemModel": "api",
    "ProblemResult": "schemas.problem_results",
    "Result": "schemas.results",
    "analyze": "lung_api",
    "create_simulator": "simulation",
    "load": "api",
    "read": "io.readers",
    "simulate": "simulation",
}


if not TYPE_CHECKING:  # Otherwise a type checker would accept any misspelled name.

    def __getattr__(name: str) -> object:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module 'eitflow' has no attribute '{name}'")
        return getattr(import_module(f"eitflow.{_MODULES_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
