"""Training batches that depend only on the seed and the step, so that a run resumes exactly."""

from dataclasses import dataclass

import numpy as np
from torch.utils.data import Dataset

from eitflow.runtime.arrays import Array, Arrays
from eitflow_training.seeds import TrainingStage, create_rng
from eitflow_training.simulate import select_rows
from eitflow_training.task import ExampleGenerator


@dataclass
class BatchDataset(Dataset[tuple[Array, ...]]):
    """Maps a step to the arrays that `generate_examples` returns for it, in float32."""

    simulations: Arrays
    generate_examples: ExampleGenerator
    batch_size: int
    step_count: int
    seed: int

    def __getitem__(self, step: int) -> tuple[Array, ...]:
        rng = create_rng(self.seed, TrainingStage.FIT, step)
        rows = rng.integers(len(next(iter(self.simulations.values()))), size=self.batch_size)
        arrays = self.generate_examples(select_rows(self.simulations, rows), rng)
        return tuple(np.asarray(array, np.float32) for array in arrays)
