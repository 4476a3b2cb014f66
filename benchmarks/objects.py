"""The accuracy of `objects` on simulated tanks, and their cost per frame.

python -m benchmarks.objects [--frames 200]
"""

import timeit

import numpy as np
import typer

import eitflow
from eitflow.eit.tank.objects import get_object_finder
from testing.object_scores import count_noise_objects, score_disk, score_tank16
from testing.simulated_tanks import build_adjacent_rig, simulate_cases


def measure_milliseconds(model):
    """Return the mean time in which the objects of a tank model's frame are found."""
    rig, spec = build_adjacent_rig(16), model.manifest.recipe.problem
    find_objects = get_object_finder(spec.modes, model.constants["inflation"].item())
    results = [
        model.posterior(case.voltages, rig=rig, reference=case.reference, include=["samples"])
        for case in simulate_cases(rig, 20, seed=0)
    ]
    seconds = timeit.repeat(
        lambda: [find_objects(result.samples) for result in results], number=1, repeat=20
    )
    return 1000 * np.median(seconds) / len(results)


def main(frames: int = 200) -> None:
    tank16, disk = eitflow.load("tank16"), eitflow.load("disk")
    rows = {"`tank16`": (score_tank16(tank16, frames), count_noise_objects(tank16, frames))}
    for count in (8, 16, 32):
        scores = score_disk(disk, frames, count), count_noise_objects(disk, frames, count)
        rows[f"`disk`, {count} electrodes"] = scores
    print("| Model | Found | False | Position error | Position | Fraction | In noise |")
    for name, (scores, noise_count) in rows.items():
        print(
            f"| {name} | {len(scores.errors)} of {scores.true_count} | {scores.false_count} | "
            f"{np.mean(scores.errors):.3f} | {np.mean(scores.covers_position):.0%} | "
            f"{np.mean(scores.covers_fraction):.0%} | {noise_count} |"
        )
    print(f"tank16: {measure_milliseconds(tank16):.3f} ms per frame")


if __name__ == "__main__":
    typer.run(main)
