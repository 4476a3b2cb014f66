"""Evaluation of a bundle, loaded as it is served, on held-out simulations."""

from dataclasses import replace
from pathlib import Path

from eitflow.api import open_model
from eitflow.bundles import Bundle
from eitflow_training.seeds import TrainingStage, create_rng
from eitflow_training.task import TrainingTask
from eitflow_training.tasks import create_task


def evaluate_bundle(
    bundle: Bundle,
    frame_count: int | None = None,
    plot_path: Path | None = None,
    task: TrainingTask | None = None,
) -> Bundle:
    """Return `bundle` with new scores in its manifest, without writing the manifest.

    `frame_count` defaults to `test_frames` of the bundle's budget.
    """
    recipe = bundle.manifest.recipe
    recipe.require_network()
    frame_count = frame_count or bundle.manifest.require_budget().test_frames
    task = task or create_task(recipe.problem)
    rng = create_rng(recipe.seed, TrainingStage.EVALUATE)
    scores = task.score_model(open_model(bundle), frame_count, rng, plot_path)
    rounded = {name: float(f"{score:.4g}") for name, score in scores.items()}
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"scores": rounded}))
