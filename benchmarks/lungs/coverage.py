"""python -m benchmarks.lungs.coverage [--fit]: lung figures' intervals on simulated PEEP trials."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer

import eitflow
from eitflow.analysis.lungs.interval_scales import SCALES, SCALES_PATH, get_figure_group
from eitflow.rigs import PRESETS
from testing.peep_trials import iter_standardized_errors

FIRST_FITTING_SEED, FIRST_TEST_SEED = 10_000, 20_000


def main(
    model: str = "lungs16",
    rig: str = "eidors",
    trials: int = 100,
    fit: bool = False,
    models: Path | None = None,
):
    """Print each figure's coverage. With --fit, use other trials, and rewrite the factors."""
    loaded_model, errors = (
        eitflow.load(model, models=models),
        defaultdict(lambda: defaultdict(list)),
    )
    first_seed = FIRST_FITTING_SEED if fit else FIRST_TEST_SEED
    for seed in range(first_seed, first_seed + trials):
        for kind, name, error in iter_standardized_errors(loaded_model, seed, PRESETS[rig]):
            errors[get_figure_group(name)][kind].append(error)
    for group, by_kind in errors.items():
        cells = (f"{kind} {np.mean(np.less_equal(v, 1)):.0%}" for kind, v in by_kind.items())
        print(f"{group:15}", "   ".join(cells))
    if fit:
        _write_scales(errors, str(PRESETS[rig].electrode_count))


def _write_scales(errors, key):
    """Multiply each factor by the 90% quantile of the standardized errors that it left."""
    scales = {
        kind: {
            group: round(factor * float(np.quantile(errors[group][kind], 0.9)), 2)
            for group, factor in factors.items()
        }
        for kind, factors in SCALES[key].items()
    }
    SCALES_PATH.write_text(json.dumps(SCALES | {key: scales}, indent=2) + "\n")


typer.run(main)
