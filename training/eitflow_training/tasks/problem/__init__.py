"""Training for any inverse problem that has a prior and a simulator."""

from eitflow_training.tasks.problem.task import ProblemTask

__all__ = ["ProblemTask"]
