"""Protecting a stream's reference from a replacement that no worker has validated."""

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.schemas import wire
from eitflow_service.errors import ServiceUnavailableError
from eitflow_service.jobs import JobConfig

MAX_MEAN_DEVIATION = 0.1
"""Of |a − b| / (|a| + |b|). Another order, sign, unit or protocol exceeds it."""


def check_unvalidated_reference(current: JobConfig, candidate: JobConfig) -> None:
    """Raise ServiceUnavailableError if `current` has a reference unlike that of `candidate`."""
    if (reference := current.options.get("reference")) is None:
        return
    is_same_rig = _pack_model_and_rig(current) == _pack_model_and_rig(candidate)
    if not (is_same_rig and _is_similar(reference, candidate.options["reference"])):
        raise ServiceUnavailableError(
            "no worker responded to validate the new reference, so the stream keeps its current "
            "one; retry when a worker is running"
        )


def _pack_model_and_rig(job_config: JobConfig) -> bytes:
    return wire.to_msgpack([job_config.model, job_config.options.get("rig")])


def _is_similar(first: Array, second: Array) -> bool:
    if not np.array_equal(np.isnan(first), np.isnan(second)):
        return False
    deviations = np.abs(first - second) / (np.abs(first) + np.abs(second) + 1e-30)
    return bool(np.nanmean(deviations) < MAX_MEAN_DEVIATION)
