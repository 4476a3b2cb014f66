"""Training of an absolute model for the benchmark rig."""

from eitflow_training.tasks.absolute.task import AbsoluteTask

__all__ = ["AbsoluteTask"]
