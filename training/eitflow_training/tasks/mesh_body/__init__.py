"""Training of a difference model for a body of any shape, in 2D or 3D."""

from eitflow_training.tasks.mesh_body.task import MeshBodyTask

__all__ = ["MeshBodyTask"]
