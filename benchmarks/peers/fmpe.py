"""sbi's FMPE: its default network, its loss and its sampler, on `star`'s simulations.

It is trained by eitflow's loop. sbi's loop would handicap it: it uses one noise sample per
simulation and a constant learning rate, and it fetches examples one at a time.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from sbi.inference import FMPE
from sbi.neural_nets import FlowMatchingConfig
from sbi.neural_nets.estimators import ConditionalVectorFieldEstimator as Estimator
from torch import Tensor, nn
from torch.distributions import MultivariateNormal

from benchmarks.peers import paper
from benchmarks.peers.method import TRAINED_DIRECTORY, ImageEstimate, Method
from eitflow.runtime.arrays import Array
from eitflow.schemas.recipes import Optimiser
from eitflow.schemas.requests import Setup
from eitflow_training.batches import BatchDataset
from eitflow_training.fit import fit_flow
from eitflow_training.publish import WORK_DIRECTORY
from eitflow_training.simulate import run_simulations
from eitflow_training.tasks import create_task

WEIGHTS_PATH = TRAINED_DIRECTORY / "fmpe.safetensors"
EXAMPLE_COUNT = 32_000_000
BATCH_SIZE = 1024
OPTIMIZER = Optimiser(kind="adam", rate=3e-3)
SAMPLE_COUNT = 1000
LOOSE_TOLERANCE = 0.1
"""FMPE's best setting: at 0.2 its error doubles, and at 0.3 it exceeds pyEIT's."""


def iter_methods() -> Iterator[Method]:
    baseline = paper.load_model()
    features, dimension = baseline.manifest.features, baseline.manifest.dimension
    estimator = _build_estimator(torch.randn(64, features), torch.randn(64, dimension))
    estimator.load_state_dict(safetensors.torch.load_file(WEIGHTS_PATH))
    prior = MultivariateNormal(torch.zeros(dimension), torch.eye(dimension))
    posterior = FMPE(prior, tracker=_NullTracker()).build_posterior(estimator)
    adapter = baseline.create_session(Setup()).adapter
    torch.set_num_threads(1)

    @torch.no_grad()
    def reconstruct_image(sample: Callable[[Tensor], Tensor], voltages: Array) -> ImageEstimate:
        encoded = adapter.extract_features(voltages)
        torch.manual_seed(0)
        latents = sample(torch.tensor(encoded.features[None], dtype=torch.float32))
        parameters = adapter.decode_samples(encoded, latents.numpy())
        maps = adapter.compute_image_statistics(parameters).maps
        return maps["mean"], maps["std"]

    def sample_by_default(features: Tensor) -> Tensor:
        return posterior.sample((SAMPLE_COUNT,), x=features, show_progress_bars=False)

    def sample_with_loose_tolerance(features: Tensor) -> Tensor:
        tolerances = dict.fromkeys(("atol", "rtol"), LOOSE_TOLERANCE)
        flow = posterior.potential_fn.neural_ode(features, **tolerances)
        return flow.sample((SAMPLE_COUNT,))[:, 0]

    for setting, sample in [
        (f"{SAMPLE_COUNT:,} samples", sample_by_default),
        (f"ODE tolerance {LOOSE_TOLERANCE:g}", sample_with_loose_tolerance),
    ]:
        yield Method("sbi's FMPE", setting, partial(reconstruct_image, sample))


def train_model(work_directory: Path) -> None:
    """Train FMPE after `paper.train_model`, whose simulations and features it reuses."""
    baseline = paper.load_model()
    recipe, task = baseline.manifest.recipe, create_task(baseline.manifest.recipe.problem)
    (directory,) = (work_directory / WORK_DIRECTORY).glob(f"{paper.NAME}-*/simulations")
    simulations = run_simulations(task, recipe.budgets["cpu"].simulations, recipe.seed, directory)
    generate_examples = task.create_example_generator(baseline.constants)
    create_batches = partial(BatchDataset, simulations, generate_examples, seed=recipe.seed)
    torch.manual_seed(recipe.seed)
    estimator = _build_estimator(*map(torch.from_numpy, create_batches(100_000, 1)[0]))
    batches = create_batches(BATCH_SIZE, EXAMPLE_COUNT // BATCH_SIZE)
    checkpoint_path = work_directory / WORK_DIRECTORY / "fmpe.pt"
    fit_flow(_FlowAdapter(estimator), batches, OPTIMIZER, checkpoint_path)
    # Buffers stay float32: rounding the time embedding's frequencies would invalidate the weights.
    half_weights = {name: weight.detach().half() for name, weight in estimator.named_parameters()}
    safetensors.torch.save_file(estimator.state_dict() | half_weights, WEIGHTS_PATH)


def _build_estimator(features: Tensor, latents: Tensor) -> Estimator:
    return FlowMatchingConfig(gaussian_baseline=True).build(latents, features)


class _FlowAdapter(nn.Module):
    """The part of the `Flow` interface that `fit_flow` uses."""

    def __init__(self, estimator: Estimator) -> None:
        super().__init__()
        self.estimator = estimator
        (self.dimension,) = estimator.input_shape

    def compute_loss(self, features: Tensor, x: Tensor) -> Tensor:
        return self.estimator.loss(x, features).mean()


class _NullTracker:
    """Replaces sbi's TensorBoard tracker, which writes logs into the working directory."""
