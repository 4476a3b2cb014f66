"""Train the sbibm tasks of examples/sbibm, and score them against the reference posteriors."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import eitflow
from benchmarks.problems.c2st import compute_c2st
from eitflow import ProblemModel
from eitflow_training.train import train_bundle
from eitflow_training.user_problem import read_problem
from testing.problems.sbibm import TASK_DIRECTORY, read_table


def print_c2st(model: ProblemModel, task_directory: Path) -> None:
    scores = []
    for directory in sorted(task_directory.glob("num_observation_*")):
        reference = read_table(directory / "reference_posterior_samples.csv.bz2")
        result = model.posterior(read_table(directory / "observation.csv"), samples=len(reference))
        scores.append(compute_c2st(reference, result.samples))
    print(
        f"{task_directory.name}: C2ST {np.mean(scores):.3f}, from {np.round(scores, 3)}", flush=True
    )


def main(
    data: Annotated[Path, typer.Argument(help="Holds TASK/num_observation_N/, as sbibm does.")],
    tasks: Annotated[list[str] | None, typer.Argument(help="Default: all four.")] = None,
    out: Path = Path("runs"),
) -> None:
    for name in tasks or sorted(path.stem for path in TASK_DIRECTORY.glob("*.py")):
        recipe, task = read_problem(TASK_DIRECTORY / f"{name}.py")
        train_bundle(recipe, "cpu", out, task)
        print_c2st(eitflow.load(name, models=out), data / name)
