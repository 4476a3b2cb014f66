"""Compare an absolute model with the reference posteriors, before and after refinement.

python -m benchmarks.accuracy star [--phantoms] [--no-refine] [--models DIR]
"""

import time
from pathlib import Path

import numpy as np
import typer

import eitflow
from eitflow.eit.imaging.grid import get_disk_mask
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.absolute.scoring import compute_rmse, simulate_phantom_frames
from testing.reference_posteriors import load_reference_data

DISK_MASK = get_disk_mask(64)


def format_agreement(result: eitflow.Result, mean: Array, sd: Array) -> str:
    correlation = np.corrcoef(result.mean[DISK_MASK], mean[DISK_MASK])[0, 1]
    sd_ratio = result.std[DISK_MASK].mean() / sd[DISK_MASK].mean()
    return f"correlation {correlation:.4f}, sd × {sd_ratio:.2f}"


def compare_with_references(model: eitflow.Model, refine: bool) -> None:
    frames = load_reference_data(model.manifest.recipe.problem.prior)
    for index, (voltages, *reference) in enumerate(
        zip(frames["voltages"], frames["mean"], frames["sd"], strict=True)
    ):
        print(f"frame {index}  flow: {format_agreement(model.posterior(voltages), *reference)}")
        if refine:
            start = time.perf_counter()
            result = model.refine(voltages)
            seconds, agreement = time.perf_counter() - start, format_agreement(result, *reference)
            print(f"      refined: {agreement}; {seconds:.1f} s, {result.refinement}")


def score_on_phantoms(model: eitflow.Model) -> None:
    for name in ("breathing", "orbit"):
        frames, truths = simulate_phantom_frames(name, np.random.default_rng(0))
        flow, refined = (
            compute_rmse(np.array([method(frame).median for frame in frames]), truths)
            for method in (model.posterior, model.refine)
        )
        print(f"{name}: the RMSE of the median is {flow:.4f}, and {refined:.4f} refined")


def main(
    name: str, phantoms: bool = False, refine: bool = True, models: Path | None = None
) -> None:
    model = eitflow.load(name, models=models)
    model.warm_up(refinement=refine)
    if phantoms:
        score_on_phantoms(model)
    else:
        compare_with_references(model, refine)


if __name__ == "__main__":
    typer.run(main)
