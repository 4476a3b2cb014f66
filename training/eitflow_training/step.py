"""One training step: operator by operator on the CPU, or as one CUDA graph on a GPU."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.optim import Optimizer

from eitflow.flows.cuda_capture import WARM_UP_COUNT, capture_graph, run_on_side_stream
from eitflow.flows.flow import Flow


class TrainingStep:
    """Updates the weights of `flow` from a batch."""

    def __init__(self, flow: Flow, optimizers: list[Optimizer]) -> None:
        self._flow = flow
        self._optimizers = optimizers
        # A CUDA graph would store a number as a constant.
        self._learning_rate = next(flow.parameters()).new_zeros(())
        for optimizer in optimizers:
            optimizer.param_groups[0].update(
                lr=self._learning_rate, capturable=self._learning_rate.is_cuda
            )

    def __call__(self, batch: Sequence[Tensor], learning_rate: float) -> Tensor:
        """Return the loss of `batch`, an item of a `BatchDataset`."""
        self._learning_rate.fill_(learning_rate)
        return self._update_weights(*batch)

    def _update_weights(self, features: Tensor, *targets: Tensor) -> Tensor:
        self._flow.zero_grad()
        learned_columns = (target[:, : self._flow.dimension] for target in targets)
        loss = self._flow.compute_loss(features, *learned_columns)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._flow.parameters(), 1.0)
        for optimizer in self._optimizers:
            optimizer.step()
        return loss.detach()


class CapturedTrainingStep(TrainingStep):
    """Takes its first steps eagerly, and then replays a graph that draws its noise on the GPU."""

    def __init__(self, flow: Flow, optimizers: list[Optimizer]) -> None:
        super().__init__(flow, optimizers)
        self._buffers: list[Tensor] = []
        self._call_count = 0

    def _update_weights(self, *batch: Tensor) -> Tensor:
        self._buffers = self._buffers or [tensor.cuda() for tensor in batch]
        for buffer, tensor in zip(self._buffers, batch, strict=True):
            buffer.copy_(tensor, non_blocking=True)
        update = partial(super()._update_weights, *self._buffers)
        self._call_count += 1
        if self._call_count <= WARM_UP_COUNT:
            return run_on_side_stream(update)
        if self._call_count == WARM_UP_COUNT + 1:
            self._graph, self._loss = capture_graph(update)
        self._graph.replay()
        return self._loss.clone()
