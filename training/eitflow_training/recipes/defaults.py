"""Training settings for a body recipe that gives none, such as one written for a Gaussian model."""

from typing import Any, TypeVar

from pydantic import BaseModel

from eitflow.eit.body.spec import BodySpec, Inclusion
from eitflow.eit.difference.devices import DevicePrior
from eitflow.schemas.recipes import Budget, Recipe, WhitenedSpec

ModelT = TypeVar("ModelT", bound=BaseModel)

_BUDGETS = {
    "quick": Budget(simulations=16_000, examples=300_000, batch=512, test_frames=20),
    "cpu": Budget(simulations=100_000, examples=3_000_000, batch=1024, test_frames=150),
    "gpu": Budget(simulations=1_000_000, examples=60_000_000, batch=4096, test_frames=500),
}
_NETWORK = {"head": "diagonal", "encoder_width": 192, "encoder_blocks": 3, "velocity_width": 64}
_LEARNING_RATE = 8e-3
_MODE_COUNT = 160
_INCLUSION = Inclusion(least=0.03)
"""Lower than a ring's, because smooth modes spread a small object over many times its volume."""
_DEVICES = DevicePrior(
    gain_drift=0.4,
    gain_fault=0.02,
    outliers=0.3,
    symmetric_protocols=0.12,
    distributed_protocols=0.15,
)


def apply_body_defaults(recipe: Recipe) -> Recipe:
    """Fill in the keys that `recipe` omits, if it is a body's."""
    spec = recipe.problem
    if not isinstance(spec, BodySpec):
        return recipe
    update: dict[str, Any] = {"budgets": recipe.budgets or _BUDGETS}
    if not spec.is_ring:
        update["problem"] = _fill_unset_fields(
            spec, modes=_MODE_COUNT, devices=_DEVICES, inclusion=_INCLUSION
        )
        update["optimiser"] = _fill_unset_fields(recipe.optimiser, rate=_LEARNING_RATE)
        if isinstance(recipe.network, WhitenedSpec):
            update["network"] = _fill_unset_fields(recipe.network, **_NETWORK)
    return recipe.model_copy(update=update)


def _fill_unset_fields(model: ModelT, **defaults: object) -> ModelT:
    unset_names = defaults.keys() - model.model_fields_set
    return model.model_copy(update={name: defaults[name] for name in unset_names})
