"""The contents of a bundle's manifest.json."""

import hashlib
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints

from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import StrictModel
from eitflow.schemas.recipes import Budget, BudgetName, Recipe

FileName = Annotated[str, StringConstraints(pattern=r"^\w+\.(onnx|safetensors)$")]

STRATUM_SEPARATOR = "/"
"""The score of one stratum is named FACTOR/LEVEL/NAME."""


class Manifest(StrictModel):
    """A bundle's recipe, tensor sizes, file digests and evaluation scores."""

    format: Literal[1] = 1
    recipe: Recipe
    budget: BudgetName | None
    """None for a model that needs no training, which also has no features, flow or files."""
    earlier_budget: Budget | None = None
    """With the budget `tune`: the totals of the training that this one continued."""
    features: int
    """Length of the network's feature vector."""
    dimension: int
    """Length of one sample of the flow."""
    files: dict[FileName, str]
    """The SHA-256 digest of every other file in the bundle."""
    scores: dict[str, float] = Field(default_factory=dict)

    @classmethod
    def from_untrained_recipe(cls, recipe: Recipe) -> Self:
        """Describe the model that `recipe` alone defines."""
        return cls(recipe=recipe, budget=None, features=0, dimension=0, files={})

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def training_budget(self) -> Budget | None:
        """The budget, with the totals of any earlier training added."""
        budget = self.recipe.budgets.get(self.budget) if self.budget else None
        return budget.add_totals(self.earlier_budget) if budget and self.earlier_budget else budget

    @property
    def hash(self) -> str:
        """A digest that changes whenever one of `files` does, or the recipe if there are none."""
        digests = "".join(digest for _, digest in sorted(self.files.items()))
        return hashlib.sha256((digests or self.recipe.model_dump_json()).encode()).hexdigest()[:16]

    def require_budget(self) -> Budget:
        """Return the budget that the model was trained on. Raise InputError if it has none."""
        if (budget := self.training_budget) is None:
            raise InputError(f"model '{self.name}' was not trained, so it has no budget")
        return budget

    def require_likelihood(self) -> None:
        """Raise InputError unless MCMC can refine this model's results."""
        if not self.recipe.problem.has_likelihood:
            raise InputError(
                f"model '{self.name}' has no likelihood, so MCMC cannot refine it; "
                "use its posterior without refinement"
            )
