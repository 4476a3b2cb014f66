"""A flow's errors on the measured pail: python -m benchmarks.pail RUNS DATA_DIRECTORY"""

from pathlib import Path

import numpy as np
import typer

import eitflow
from benchmarks.report import format_table
from testing.measured_bodies import RECIPE_DIRECTORY, get_centroid, read_ottawa

BALLS_BY_FRAME = {0: [(0, 0, 15)], 2: [(7, 0, 10), (0, 7, 10)], 3: [(7, 0, 10), (0, 7, 20)]}
"""The balls' centers in cm. Frame 1 is faulty."""


def main(runs: Path, data_directory: Path):
    rig, reference, frames = read_ottawa(data_directory / "ottawa", "ph2t1")
    models = eitflow.load("pail", models=runs), eitflow.load(RECIPE_DIRECTORY / "pail.toml")
    rows = []
    for index, balls in BALLS_BY_FRAME.items():
        results = [model.posterior(frames[index], rig=rig, reference=reference) for model in models]
        rows += [
            [str(index + 1), str(ball), *(measure_error(result, ball) for result in results)]
            for ball in balls
        ]
    print(format_table(["Frame", "Ball, cm", "Flow's error, cm", "Gaussian's error, cm"], rows))


def measure_error(result, ball):
    """Return the distance from `ball` to the nearest resistive object, or None without one."""
    centroids = [get_centroid(found) for found in result.objects if found.kind == "resistive"]
    return min((float(np.linalg.norm(centroid - ball)) for centroid in centroids), default=None)


if __name__ == "__main__":
    typer.run(main)
