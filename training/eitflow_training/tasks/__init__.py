"""The training task of each model kind."""

from pkgutil import resolve_name

from eitflow.eit.body.spec import needs_mesh_flow
from eitflow.schemas.recipes import ProblemSpec
from eitflow_training.task import TrainingTask

# Imported on demand, so that training one kind does not load the solvers of the others.
TASK_CLASSES = {
    "absolute": "eitflow_training.tasks.absolute:AbsoluteTask",
    "body": "eitflow_training.tasks.body:BodyTask",
    "mesh_body": "eitflow_training.tasks.mesh_body:MeshBodyTask",
    "simulator": "eitflow_training.tasks.problem:ProblemTask",
    "tank": "eitflow_training.tasks.tank:TankTask",
}


def create_task(spec: ProblemSpec) -> TrainingTask:
    """Create the training task for `spec.kind`."""
    key = "mesh_body" if needs_mesh_flow(spec) else spec.kind
    task: TrainingTask = resolve_name(TASK_CLASSES[key])(spec)
    return task
