"""The figures of docs/own-rig.md: python -m benchmarks.lungs.bowl RUNS"""

from pathlib import Path

import numpy as np
import typer

import eitflow
from testing.bowl import RIG, locate_object, simulate_objects


def main(runs: Path, count: int = 200):
    empty, frames, centers = simulate_objects(count)
    results = eitflow.load("bowl8", models=runs).results(frames, rig=RIG, reference=empty)
    errors = np.abs([locate_object(result.median) for result in results] - centers)
    print(
        f"of {count} objects, {np.mean(errors < 0.1):.1%} are located within 0.1 of the radius; "
        f"the median error is {np.median(errors):.3f} and the worst {errors.max():.3f}"
    )


typer.run(main)
