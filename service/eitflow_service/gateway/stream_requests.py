"""Converting the body of a stream's PUT to its metadata."""

import time
from hashlib import sha256

import numpy as np

from eitflow import InputError
from eitflow.bundles import Manifest
from eitflow.eit.spec import validate_reading_count, validate_setup
from eitflow.pipeline.reference import get_reference_frame_count
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.schemas import wire
from eitflow_service.gateway.schemas import StreamRequest
from eitflow_service.jobs import StreamMetadata

_DIGEST_DEFAULTS = {
    "samples": 1000,
    "seed": 0,
    "rig": None,
    "reference": None,
    "grid": 64,
    "include": (),
    "threshold": None,
    "noise": None,
    "calibration": "auto",
    "model": None,
    "reference_frames": None,
}
"""The fields that release 0.2 hashed, in its order. Changing this invalidates stored digests."""


def compute_request_digest(request: StreamRequest) -> bytes:
    """Hash `request` so that later releases, with other fields or defaults, get the same hash."""
    given = request.model_dump(include=request.model_fields_set - {"first_seq"})
    fields = {name: given[name] for name in sorted(given) if given[name] is not None}
    return sha256(wire.to_msgpack(_DIGEST_DEFAULTS | fields)).digest()


def create_revision(previous: int | None) -> int:
    """Return the revision after `previous`: a time, so that it cannot recur after a rollback."""
    return max(time.time_ns() // 1000, (previous or 0) + 1)


def build_metadata(manifest: Manifest, request: StreamRequest) -> StreamMetadata:
    """Return the metadata of a stream that `request` configures, or raise InputError."""
    if request.revision is not None and request.producer is None:
        raise InputError("`revision` needs a `producer`")
    final_reference = request.reference if request.reference_totals is None else None
    frame_count = get_reference_frame_count(manifest, final_reference, request.reference_frames)
    rig = validate_setup(manifest, request, reference_pending=frame_count > 0)
    return StreamMetadata(
        request.model,
        rig.name,
        rig.reading_count,
        compute_request_digest(request),
        reference_frames_left=frame_count,
        reference_totals=_parse_totals(request, rig),
        producer=request.producer,
        revision=None if request.revision is None else create_revision(request.revision),
    )


def _parse_totals(request: StreamRequest, rig: Rig) -> Array | None:
    if request.reference_totals is None:
        return None
    if request.reference is None or request.reference_frames is None:
        raise InputError("`reference_totals` needs both `reference` and `reference_frames`")
    for row in request.reference_totals:
        validate_reading_count(rig, row, "each row of `reference_totals`")
    totals: Array = np.stack(request.reference_totals)
    if np.isnan(totals).any() or not np.array_equal(totals[1], np.abs(totals[1]).round()):
        raise InputError("`reference_totals` must be finite sums, then non-negative integer counts")
    return totals
