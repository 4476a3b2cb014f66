"""Capture of torch calls as a CUDA graph, which replays all their kernels with one launch."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

OutputT = TypeVar("OutputT")

WARM_UP_COUNT = 3
"""The calls that must precede a capture, so that libraries have allocated their state."""


def run_on_side_stream(function: Callable[[], OutputT]) -> OutputT:
    """Call `function` off the default stream, as torch requires of a warm-up call."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        output = function()
    torch.cuda.synchronize()
    return output


def capture_graph(function: Callable[[], OutputT]) -> tuple[torch.cuda.CUDAGraph, OutputT]:
    """Record `function` without running it. Each replay overwrites the returned output."""
    graph = torch.cuda.CUDAGraph()
    # Other threads may call CUDA meanwhile, such as a data loader's that pins memory.
    with _pause_garbage_collection(), torch.cuda.graph(graph, capture_error_mode="thread_local"):
        output = function()
    return graph, output


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Collecting a discarded engine destroys its CUDA graphs, which invalidates a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
