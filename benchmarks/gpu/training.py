"""The rate at which `star` trains, on a GPU if torch finds one."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.gpu.config import GpuBenchmarkConfig
from eitflow.flows.build import build_flow
from eitflow_training.batches import BatchDataset
from eitflow_training.fit import fit_flow
from eitflow_training.tasks import create_task
from testing.workloads import load_model


def measure_training_rate(config: GpuBenchmarkConfig) -> float:
    """Return examples per second, including the start of the data loader and the graph capture."""
    model = load_model("star")
    recipe = model.manifest.recipe
    task = create_task(recipe.problem)
    simulations = task.simulate(config.training_batch_size, np.random.default_rng(0))
    batches = BatchDataset(
        simulations,
        task.create_example_generator(model.constants),
        config.training_batch_size,
        config.training_step_count,
        seed=0,
    )
    with TemporaryDirectory() as directory:
        start = time.perf_counter()
        fit_flow(build_flow(model.manifest), batches, recipe.optimiser, Path(directory, "fit.pt"))
        return batches.batch_size * batches.step_count / (time.perf_counter() - start)
