"""Training of a difference model for any outline, on simulations only."""

from eitflow_training.tasks.body.task import BodyTask

__all__ = ["BodyTask"]
