"""python -m benchmarks.lungs DATA [--plot docs/images/lungs.png]"""

from pathlib import Path

import numpy as np
import typer

import eitflow
from benchmarks.lungs import measured
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.breathing.phantom import RIG
from eitflow.rigs.protocols import build_ring_rig
from testing.chests import score_breaths, simulate_breaths
from testing.datasets import drop_electrodes
from testing.greit import Greit

TUNING_CHEST_COUNT = 40


def main(data: Path, models: Path | None = None, chests: int = 400, plot: Path | None = None):
    model = eitflow.load("lungs16", models=models)
    spec = model.manifest.recipe.problem
    raster = BodyRaster(spec)
    greit = Greit(spec, raster.geometry)
    settings = greit.tune_settings(list(simulate_breaths(raster, TUNING_CHEST_COUNT, seed=1)))
    held_out = list(simulate_breaths(raster, chests, seed=2))
    print(f"GREIT {settings}: image_error {greit.compute_mean_error(held_out):.3f}")
    _print_scores("adjacent", score_breaths(model, held_out))
    dead = [
        breath._replace(inspiration=drop_electrodes(RIG, breath.inspiration, [electrode], 0))
        for breath, electrode in zip(held_out, np.arange(chests) % 16, strict=True)
    ]
    _print_scores("one electrode dead", score_breaths(model, dead))
    skip_rig = build_ring_rig("skip 4", drive_step=5, measure_step=5)
    _print_scores(
        "skip 4", score_breaths(model, simulate_breaths(raster, chests // 2, 3, skip_rig), skip_rig)
    )
    greit.configure(**settings, grid=64)
    measured.report_subjects(model, greit, data, plot)


def _print_scores(label, scores):
    print(f"lungs16, {label}:", ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))


typer.run(main)
