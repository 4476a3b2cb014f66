"""Fine-tuning: a training run that starts from the weights and constants of a bundle."""

from typing import Any

import safetensors.torch

from eitflow.bundles import Bundle
from eitflow.bundles.bundle import WEIGHTS
from eitflow.flows.flow import Flow
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import Recipe

_RATE_FACTOR = 0.6
"""The peak learning rate, relative to that of a run from random weights."""
_VARIABLE_KEYS: dict[str, Any] = {
    "devices": True,
    "favoured_rigs": True,
    "protocols": True,
    "single_pass": True,
    "student_width": True,
    "tanks": {"faint", "irregular"},
}
"""Keys that leave the meaning of every weight, feature and sample unchanged."""
_BLOCK_COUNT_KEY = "encoder_blocks"
"""The one network setting that may grow, because a new block starts as the identity."""


def check_initial_bundle(recipe: Recipe, initial: Bundle) -> None:
    """Raise InputError unless the weights and constants of `initial` are valid for `recipe`."""
    initial.manifest.recipe.require_network()
    for section in ("problem", "network"):
        old, new = (
            getattr(source, section).model_dump(exclude=_VARIABLE_KEYS)
            for source in (initial.manifest.recipe, recipe)
        )
        if old.get(_BLOCK_COUNT_KEY, 0) <= new.get(_BLOCK_COUNT_KEY, -1):
            old[_BLOCK_COUNT_KEY] = new[_BLOCK_COUNT_KEY]
        if keys := [f"{section}.{key}" for key in old | new if old.get(key) != new.get(key)]:
            raise InputError(
                f"the recipe cannot continue the training of '{initial.manifest.name}', as it "
                f"differs in {', '.join(keys)}; restore them, or choose a budget other than `tune`"
            )


def derive_run_recipe(recipe: Recipe, initial: Bundle) -> Recipe:
    """Return `recipe` with a lower learning rate, and a seed that gives unseen simulations."""
    optimiser = recipe.optimiser.model_copy(update={"rate": _RATE_FACTOR * recipe.optimiser.rate})
    seed = recipe.seed + int(initial.manifest.hash[:8], 16)
    return recipe.model_copy(update={"optimiser": optimiser, "seed": seed})


def load_weights(flow: Flow, initial: Bundle) -> None:
    """Load the weights of `initial` into `flow`, which may have more encoder blocks.

    A student is trained anew, as its width may differ.
    """
    weights = safetensors.torch.load(initial.read(WEIGHTS))
    weights = {key: weight for key, weight in weights.items() if not key.startswith("student.")}
    flow.load_state_dict(weights, strict=False)
