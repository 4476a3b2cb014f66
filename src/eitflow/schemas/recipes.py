"""A model's recipe: its problem, network and training budgets.

Field names are the keys of recipe files and manifests, so they never change.
"""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import StrictModel

BudgetName = Literal["quick", "cpu", "gpu", "tune"]
"""`tune` continues the training of a bundle. The others start from random weights."""


class ProblemSpec(StrictModel):
    """Base class of a recipe's `[problem]` section, which each model kind extends."""

    kind: str

    @property
    def needs_reference(self) -> bool:
        """Whether the model images the change from a reference frame."""
        return False

    @property
    def has_likelihood(self) -> bool:
        """Whether MCMC can refine the model's results."""
        return False

    @property
    def has_gradients(self) -> bool:
        """Whether training examples include the gradient of their log posterior density."""
        return False

    @property
    def is_thorax(self) -> bool:
        """Whether frame sequences are analyzed for breaths."""
        return False

    @property
    def swap(self) -> Indices | None:
        """A permutation of the latent dimensions under which the posterior is invariant."""
        return None

    @property
    def set_row_count(self) -> int | None:
        """The maximum row count of an observation, if its rows are unordered."""
        return None


class AttentionSpec(StrictModel):
    """The transformer that encodes an observation with unordered rows."""

    width: int = Field(48, ge=4, multiple_of=4)
    layers: PositiveInt = 2
    heads: Literal[1, 2, 4] = 2


class WhitenedSpec(StrictModel):
    """A Gaussian head, evaluated once per frame, and a small flow for the non-Gaussian rest."""

    kind: Literal["whitened"] = "whitened"
    head: Literal["full", "diagonal"] = "full"
    attention: AttentionSpec = AttentionSpec()
    encoder_width: PositiveInt = 256
    encoder_blocks: PositiveInt = 4
    bends: tuple[PositiveInt, ...] = ()
    """End indices of the groups of leading dimensions that additive coupling layers shift."""
    bend_width: PositiveInt = 128
    velocity_width: PositiveInt = 128
    velocity_blocks: PositiveInt = 2
    steps: PositiveInt = 1
    """RK4 steps from noise to posterior."""
    warp: float = Field(1.0, ge=1, le=5)
    """Exponent of the time grid. Above 1, steps shorten near the posterior, where modes split."""
    single_pass: bool = Field(False, repr=False)
    """Whether sampling reuses the first velocity of its one RK4 step in place of the second."""
    student_width: PositiveInt | None = Field(None, repr=False)
    """The width of a network that learns to imitate the sampling, and replaces it in one pass."""
    informed: PositiveInt | None = None
    """The number of leading dimensions that are learned; the rest keep the prior. Default: all."""

    @field_validator("bends")
    @classmethod
    def _validate_bends(cls, bends: tuple[int, ...]) -> tuple[int, ...]:
        if list(bends) != sorted(set(bends)):
            raise ValueError(f"the indices must be strictly increasing, got {list(bends)}")
        return bends

    @model_validator(mode="after")
    def _validate_single_pass(self) -> Self:
        if self.single_pass and self.steps > 1:
            raise ValueError(f"single_pass needs steps = 1, got {self.steps}")
        return self


class PlainSpec(StrictModel):
    """Flow matching with one MLP on linear paths."""

    kind: Literal["plain"]
    width: PositiveInt = 512
    layers: PositiveInt = 5
    steps: PositiveInt = 10


class GaussianSpec(StrictModel):
    """No network: a Matérn-3/2 prior, whose posterior is approximated by a Gaussian."""

    kind: Literal["gaussian"]
    modes: int | None = Field(None, ge=8, le=800)
    """The number of leading modes of the prior. Default: 256 in 2D and 512 in 3D."""
    correlation_length: float | None = Field(None, ge=0.05, le=3)
    """In body radii. Default: 0.25 in 2D and 0.4 in 3D."""


NetworkSpec = Annotated[WhitenedSpec | PlainSpec | GaussianSpec, Field(discriminator="kind")]


class Budget(StrictModel):
    """The size of a training run and of its evaluation."""

    simulations: int = Field(ge=1000)
    examples: PositiveInt
    """Noisy examples used in training."""
    batch: PositiveInt = 1024
    test_frames: int = Field(100, ge=2)
    """Held-out simulations on which the model is scored."""
    test_proposals: int = Field(1000, ge=100)
    """Flow samples per frame from which the IMH acceptance rate is estimated."""

    def add_totals(self, other: "Budget") -> "Budget":
        """Return this budget with the simulations and examples of `other` added."""
        simulations, examples = self.simulations + other.simulations, self.examples + other.examples
        return self.model_copy(update={"simulations": simulations, "examples": examples})

    def exceeds(self, other: "Budget") -> bool:
        """Return whether this budget has more simulations or more examples than `other`."""
        return self.simulations > other.simulations or self.examples > other.examples


class Optimiser(StrictModel):
    """The optimizer and its peak learning rate."""

    kind: Literal["muon", "adam"] = "muon"
    rate: PositiveFloat = 3e-3


class Recipe(StrictModel):
    """Everything that determines a model. `pipeline.registry.parse_recipe` parses one."""

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")
    description: str = ""
    seed: NonNegativeInt = 0
    problem: SerializeAsAny[ProblemSpec]
    network: NetworkSpec = WhitenedSpec()
    optimiser: Optimiser = Optimiser()
    budgets: dict[BudgetName, Budget] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _validate_gradients(self) -> Self:
        is_affine = isinstance(self.network, WhitenedSpec) and not self.network.bends
        if self.problem.has_gradients and not is_affine:
            raise ValueError('problem.gradients needs network.kind = "whitened" without bends')
        return self

    @property
    def is_trained(self) -> bool:
        """Whether the model is a trained bundle. Otherwise the recipe alone defines it."""
        return not isinstance(self.network, GaussianSpec)

    def require_network(self) -> None:
        """Raise InputError unless the model has a network to train, export or evaluate."""
        if not self.is_trained:
            raise InputError(
                f"model '{self.name}' is Gaussian, so it has no network and needs no training; "
                'use it as it is, or set network.kind = "whitened" to train a flow'
            )
