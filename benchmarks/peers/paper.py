"""The paper's method, trained on `star`'s simulations and run by the same engine."""

import shutil
from pathlib import Path

import eitflow
from benchmarks.peers.method import TRAINED_DIRECTORY
from eitflow.inference.engines import EngineName
from eitflow_training.recipes import read_recipe
from eitflow_training.train import train_bundle

NAME = "star-paper"


def load_model(engine: EngineName = "cpu") -> eitflow.Model:
    baseline: eitflow.Model = eitflow.load(NAME, models=TRAINED_DIRECTORY / NAME, engine=engine)
    return baseline


def train_model(work_directory: Path) -> None:
    bundle = train_bundle(read_recipe(NAME), "cpu", work_directory)
    shutil.copytree(bundle.directory, TRAINED_DIRECTORY / NAME, dirs_exist_ok=True)
