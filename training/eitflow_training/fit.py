"""The training loop, which uses a GPU if one is available."""

import time
from pathlib import Path

import torch
from torch.optim import Optimizer
from torch.utils.data import DataLoader

from eitflow.flows.flow import Flow
from eitflow.runtime.errors import EitflowError
from eitflow.runtime.threads import get_core_count, limit_blas_threads
from eitflow.schemas.recipes import Optimiser
from eitflow_training.batches import BatchDataset
from eitflow_training.muon import Muon
from eitflow_training.progress import console, track_progress
from eitflow_training.step import CapturedTrainingStep, TrainingStep
from eitflow_training.storage import write_atomically

CHECKPOINT_INTERVAL_SECONDS = 60
WARM_UP_FRACTION = 0.02
DECAY_FRACTION = 0.7


def fit_flow(flow: Flow, batches: BatchDataset, spec: Optimiser, checkpoint_path: Path) -> None:
    """Train `flow` in place on `batches`, resuming from `checkpoint_path` if it exists."""
    has_gpu = torch.cuda.is_available()
    flow.to("cuda" if has_gpu else "cpu")
    optimizers = _create_optimizers(flow, spec)
    components: list[Flow | Optimizer] = [flow, *optimizers]
    step_count, first_step = batches.step_count, _load_checkpoint(checkpoint_path, components)
    steps = range(first_step, step_count)
    run_step = (CapturedTrainingStep if has_gpu else TrainingStep)(flow, optimizers)
    worker_count = get_core_count() - 1 if has_gpu else 0
    loader = DataLoader(
        batches, batch_size=None, sampler=steps, num_workers=worker_count, pin_memory=has_gpu
    )
    saved_at, losses = time.monotonic(), []
    with limit_blas_threads():
        progress = track_progress(loader, "fit", step_count, first_step)
        for step, batch in enumerate(progress, start=first_step):
            torch.manual_seed(batches.seed * step_count + step)
            learning_rate = spec.rate * _compute_rate_factor(step / step_count)
            losses.append(run_step(batch, learning_rate))
            if time.monotonic() - saved_at > CHECKPOINT_INTERVAL_SECONDS or step == steps[-1]:
                _report_loss(step + 1, step_count, losses)
                _save_checkpoint(checkpoint_path, components, step + 1)
                saved_at, losses = time.monotonic(), []
    flow.cpu()


def _create_optimizers(flow: Flow, spec: Optimiser) -> list[Optimizer]:
    if spec.kind == "adam":
        return [torch.optim.Adam(flow.parameters(), fused=True)]
    hidden = flow.get_hidden_weights()
    others = [p for p in flow.parameters() if not any(p is matrix for matrix in hidden)]
    return [Muon(hidden), torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)]


def _compute_rate_factor(progress: float) -> float:
    """Evaluate the trapezoidal learning-rate schedule at `progress`, from 0 to 1."""
    return min(0.01 + progress / WARM_UP_FRACTION, 1, (1 - progress) / DECAY_FRACTION)


def _save_checkpoint(path: Path, components: list[Flow | Optimizer], completed_steps: int) -> None:
    states = [component.state_dict() for component in components]
    with write_atomically(path) as temporary_path:
        torch.save({"done": completed_steps, "parts": states}, temporary_path)


def _load_checkpoint(path: Path, components: list[Flow | Optimizer]) -> int:
    """Restore `components` and return the number of completed steps: 0 without a checkpoint."""
    if not path.exists():
        return 0
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    for component, state in zip(components, checkpoint["parts"], strict=True):
        component.load_state_dict(state)
    console.print(f"resuming after step {checkpoint['done']}")
    return int(checkpoint["done"])


def _report_loss(completed_steps: int, step_count: int, losses: list[torch.Tensor]) -> None:
    loss = torch.stack(losses).mean()
    if not loss.isfinite():
        raise EitflowError(
            f"training diverged before step {completed_steps} (loss {loss}); lower optimiser.rate"
        )
    console.print(f"step {completed_steps} of {step_count}: loss {loss:.4f}")
