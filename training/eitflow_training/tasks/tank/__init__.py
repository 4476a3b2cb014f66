"""Training of a difference model for measured tanks, on simulations only."""

from eitflow_training.tasks.tank.task import TankTask

__all__ = ["TankTask"]
