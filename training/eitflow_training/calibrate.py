"""Calibration of a trained bundle, on simulations apart from those that train or score it."""

from dataclasses import replace
from pathlib import Path

from eitflow.api import open_model
from eitflow.bundles import Bundle
from eitflow.bundles.bundle import CONSTANTS
from eitflow_training.evaluate import evaluate_bundle
from eitflow_training.publish import check_destination, create_staging_directory, publish_bundle
from eitflow_training.seeds import TrainingStage, create_rng
from eitflow_training.storage import serialize_arrays
from eitflow_training.task import TrainingTask
from eitflow_training.tasks import create_task


def calibrate_bundle(
    bundle: Bundle, frame_count: int | None = None, task: TrainingTask | None = None
) -> Bundle:
    """Fit the interval factors and the fit check of `bundle`, and write them to its constants.

    They replace any earlier calibration. `frame_count` defaults to the budget's `test_frames`.
    """
    manifest = bundle.manifest
    frame_count = frame_count or manifest.require_budget().test_frames
    task = task or create_task(manifest.recipe.problem)
    rng = create_rng(manifest.recipe.seed, TrainingStage.CALIBRATE)
    model = open_model(bundle)
    task.calibrate_model(model, frame_count, rng)
    return bundle.with_file(CONSTANTS, serialize_arrays(model.constants))


def recalibrate_bundle(
    bundle: Bundle, directory: Path, frame_count: int | None = None, overwrite: bool = False
) -> Bundle:
    """Calibrate and score a copy of `bundle`, each on `frame_count` frames, into `directory`."""
    bundle.manifest.recipe.require_network()
    check_destination(directory, bundle.manifest.training_budget, overwrite)
    with create_staging_directory(directory) as staging_directory:
        staged = replace(bundle, directory=staging_directory)
        for name in bundle.manifest.files:
            staged = staged.with_file(name, bundle.read(name))
        staged = evaluate_bundle(calibrate_bundle(staged, frame_count), frame_count)
        staged.write_manifest()
        return publish_bundle(staged, directory)
