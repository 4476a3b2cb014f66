"""Simulated breaths with known tidal images, and a model's accuracy on them."""

from collections import defaultdict

import numpy as np

from eitflow.eit.body.pixels import RASTER_SIZE
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.breathing.phantom import RIG, ChestPhantom
from eitflow_training.tasks.body.chests import WEAK_LUNG_PERIOD, simulate_breath
from eitflow_training.tasks.body.scoring import compute_breath_coverage, compute_image_error


def simulate_breaths(raster, count, seed, rig=RIG, refinement=1.5):
    """Yield `count` breaths of different chests. Every fifth has one poorly ventilated lung."""
    rng, outline = np.random.default_rng(seed), raster.geometry.outline
    for number in range(1, count + 1):
        chest, has_weak_lung = ChestPhantom(rng, refinement), number % WEAK_LUNG_PERIOD == 0
        yield simulate_breath(chest, rig, outline, rng, has_weak_lung=has_weak_lung)


def score_breaths(model, breaths, rig=RIG):
    """Return the mean image error and interval coverages of `model` on `breaths`, by name."""
    raster, scores = BodyRaster(model.manifest.recipe.problem), defaultdict(list)
    modes = raster.extract_cells(model.constants["modes"])
    for expiration, inspiration, truth, _ in breaths:
        result = model.posterior(
            inspiration, reference=expiration, rig=rig, grid=RASTER_SIZE, include=["samples"]
        )
        true_cells = raster.extract_cells(truth[None])
        metrics = compute_breath_coverage(raster, modes, result.samples, true_cells)
        metrics |= {"image_error": compute_image_error(result.median, truth)}
        for name, value in metrics.items():
            scores[name].append(value)
    return {name: float(np.mean(values)) for name, values in scores.items()}
