"""The recipe section of an inverse problem. The gateway validates requests against it alone."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, StringConstraints, model_validator

from eitflow.runtime.validation import StrictModel
from eitflow.schemas.problem_requests import MAX_OBSERVATION_VALUES
from eitflow.schemas.recipes import ProblemSpec

MAX_PARAMETERS = 256

SimulatorName = Literal["elliptic", "diffusion", "lotka-volterra", "nonlinear", "seir", "darcy"]
Name = Annotated[str, StringConstraints(pattern=r"^\w{1,32}$")]


def _check_bounds_order(bounds: tuple[float, float]) -> tuple[float, float]:
    if not bounds[0] < bounds[1]:
        raise ValueError("expected [low, high] with low < high")
    return bounds


Bounds = Annotated[tuple[float, float], AfterValidator(_check_bounds_order)]
PositiveBounds = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_check_bounds_order)]


class Marginal(StrictModel):
    """The prior of one parameter, or of `count` independent ones."""

    uniform: Bounds | None = None
    normal: tuple[float, PositiveFloat] | None = None
    """The mean and the standard deviation."""
    log: bool = False
    """Whether the distribution is that of the parameter's logarithm."""
    count: int = Field(1, ge=1, le=MAX_PARAMETERS)

    @model_validator(mode="after")
    def _check_single_distribution(self) -> Self:
        if (self.uniform is None) == (self.normal is None):
            raise ValueError("give either uniform = [low, high] or normal = [mean, sd]")
        return self


class SimulatorSpec(ProblemSpec):
    kind: Literal["simulator"]
    simulator: SimulatorName | None = None
    """None for a user-defined simulator, whose code is not stored in the bundle."""
    source: str | None = None
    """The SHA-256 of the source file of a user-defined simulator."""
    prior: dict[Name, Marginal] = Field(min_length=1)
    rows: int = Field(ge=1, le=MAX_OBSERVATION_VALUES)
    """The row count of an observation. With a design, the maximum for a request."""
    observed: tuple[Name, ...] = Field(("value",), min_length=1)
    """The columns of an observation."""
    exchangeable: bool = False
    """Whether rows with no design are repetitions of one experiment, in arbitrary order."""
    design: dict[Name, Bounds] = Field(default_factory=dict)
    """The bounds of the conditions that a request sets per row, such as the time."""
    boundary: dict[Name, Bounds] = Field(default_factory=dict)
    """The bounds of the conditions that a request sets once for all rows."""
    noise: PositiveFloat | PositiveBounds | None = None
    """The sd of Gaussian noise, or its range. None if the simulator adds its own."""
    anchor_steps: int = Field(0, ge=0, le=100)
    """The maximum Gauss–Newton steps for a Laplace approximation, which the flow then corrects."""
    anchor_starts: int = Field(1, ge=1, le=64)
    """The number of starting points of a request's mode search. Training uses only the first."""
    exchange: bool = False
    """Whether Metropolis swaps correct the flow's samples, at two simulations per sample."""
    anchor_shear: bool = False
    """Whether to correct for the simulator's curvature, at one simulation per parameter pair."""
    reflect: bool = False
    """Whether the flow models uniform parameters directly, reflecting samples at their bounds."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(self.parameter_names) > MAX_PARAMETERS:
            raise ValueError(f"the prior has more than {MAX_PARAMETERS} parameters")
        if self.rows * len(self.observed) > MAX_OBSERVATION_VALUES:
            raise ValueError(
                f"an observation has more than {MAX_OBSERVATION_VALUES} values; summarize it"
            )
        if self.anchor_steps and not self.has_likelihood:
            raise ValueError("anchor_steps needs a shipped simulator and noise")
        if not self.anchor_steps and (self.anchor_starts > 1 or self.anchor_shear or self.exchange):
            raise ValueError("anchor_starts, anchor_shear and exchange all need anchor_steps")
        if self.reflect and self.has_likelihood:
            raise ValueError("reflect cannot be used with a likelihood: refinement needs a density")
        if not self.design and (self.boundary or isinstance(self.noise, tuple)):
            raise ValueError("boundary and a range of noise both need a design")
        return self

    @property
    def has_likelihood(self) -> bool:
        return self.simulator is not None and self.noise is not None

    @property
    def is_set(self) -> bool:
        """Whether the posterior is invariant to the order of an observation's rows."""
        return self.exchangeable or bool(self.design)

    @property
    def set_row_count(self) -> int | None:
        return self.rows if self.is_set else None

    @property
    def parameter_names(self) -> list[str]:
        return [
            name if marginal.count == 1 else f"{name}_{index + 1}"
            for name, marginal in self.prior.items()
            for index in range(marginal.count)
        ]

    @property
    def conditions(self) -> dict[str, tuple[float, float]]:
        """The columns of a simulator's design: those of `design`, then those of `boundary`."""
        return self.design | self.boundary
