"""The whole training run, from a recipe to a scored bundle."""

import hashlib
import math
from pathlib import Path

import torch

from eitflow.bundles import Bundle, Manifest
from eitflow.flows.build import build_flow
from eitflow.flows.flow import Flow
from eitflow.runtime.arrays import Arrays
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import BudgetName, Recipe
from eitflow_training import fine_tuning
from eitflow_training.batches import BatchDataset
from eitflow_training.calibrate import calibrate_bundle
from eitflow_training.evaluate import evaluate_bundle
from eitflow_training.export import export_bundle
from eitflow_training.fit import fit_flow
from eitflow_training.progress import console
from eitflow_training.publish import (
    WORK_DIRECTORY,
    check_destination,
    create_staging_directory,
    publish_bundle,
)
from eitflow_training.recipes.defaults import apply_body_defaults
from eitflow_training.seeds import TrainingStage, create_rng
from eitflow_training.simulate import run_simulations, select_rows
from eitflow_training.storage import serialize_arrays
from eitflow_training.task import TrainingTask
from eitflow_training.tasks import create_task

_MAX_SIMULATIONS_FOR_CONSTANTS = 200_000


def train_bundle(
    recipe: Recipe,
    budget_name: BudgetName,
    output_directory: Path,
    task: TrainingTask | None = None,
    overwrite: bool = False,
    initial: Bundle | None = None,
) -> Bundle:
    """Train `recipe` and write the bundle to `output_directory / recipe.name`.

    Calling it again after an interruption resumes the run. The bundle appears only once it is
    calibrated and scored, and replaces one that had a larger budget only with `overwrite`.
    The budget `tune` continues the training of `initial`.
    """
    if (budget_name == "tune") != (initial is not None):
        raise InputError("the budget `tune` needs a bundle to start from, and no other takes one")
    recipe = apply_body_defaults(recipe)
    directory, budget = output_directory / recipe.name, recipe.budgets.get(budget_name)
    if initial:
        fine_tuning.check_initial_bundle(recipe, initial)
        budget = budget and budget.add_totals(initial.manifest.require_budget())
    check_destination(directory, budget, overwrite)
    task = task or create_task(recipe.problem)
    flow, constants, manifest = train_flow(recipe, budget_name, output_directory, task, initial)
    console.print("exporting to ONNX")
    with create_staging_directory(directory) as staging_directory:
        bundle = export_bundle(flow, serialize_arrays(constants), manifest, staging_directory)
        bundle = evaluate_bundle(calibrate_bundle(bundle, task=task), task=task)
        bundle.write_manifest()
        check_destination(directory, budget, overwrite)  # Another run may have finished meanwhile.
        return publish_bundle(bundle, directory)


def train_flow(
    recipe: Recipe,
    budget_name: BudgetName,
    output_directory: Path,
    task: TrainingTask,
    initial: Bundle | None = None,
) -> tuple[Flow, Arrays, Manifest]:
    """Simulate and fit; return the flow, the constants of `task` and a manifest without files."""
    if budget_name not in recipe.budgets:
        raise InputError(
            f"the recipe has no [budgets.{budget_name}]; add it, or choose one of "
            f"{', '.join(recipe.budgets)}"
        )
    run_recipe = fine_tuning.derive_run_recipe(recipe, initial) if initial else recipe
    budget, seed, optimiser = recipe.budgets[budget_name], run_recipe.seed, run_recipe.optimiser
    problem_key = _hash_settings(recipe.problem, seed)
    work_directory = output_directory / WORK_DIRECTORY / f"{recipe.name}-{problem_key}"

    simulations = run_simulations(task, budget.simulations, seed, work_directory / "simulations")
    if initial:
        constants = initial.load_constants()
    else:
        subset = select_rows(simulations, slice(_MAX_SIMULATIONS_FOR_CONSTANTS))
        constants = task.fit_constants(subset, create_rng(seed, TrainingStage.CONSTANTS))
    step_count = math.ceil(budget.examples / budget.batch)
    generate_examples = task.create_example_generator(constants)
    batches = BatchDataset(simulations, generate_examples, budget.batch, step_count, seed)

    features, x, *_ = batches[0]
    manifest = Manifest(
        recipe=recipe,
        budget=budget_name,
        earlier_budget=initial.manifest.training_budget if initial else None,
        features=features.shape[1],
        dimension=x.shape[1],
        files={},
    )
    torch.manual_seed(seed)
    flow = build_flow(manifest)
    if initial:
        fine_tuning.load_weights(flow, initial)
    run_key = _hash_settings(
        recipe.network, optimiser, budget.simulations, budget.batch, step_count
    )
    fit_flow(flow, batches, optimiser, work_directory / f"checkpoint-{run_key}.pt")
    return flow, constants, manifest


def _hash_settings(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]
