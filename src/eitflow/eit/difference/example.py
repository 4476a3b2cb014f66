"""The request with which a difference model warms up."""

from dataclasses import replace

from eitflow.eit.difference.prior import REFERENCE_TRANSFER_KEY
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Arrays
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import PosteriorRequest


def build_unchanged_request(constants: Arrays) -> PosteriorRequest:
    """Return a request, on the adjacent protocol, whose frame equals its typical reference."""
    transfer = constants[REFERENCE_TRANSFER_KEY]
    rig = replace(build_ring_rig("adjacent", len(transfer)), clockwise=False)
    readings = rig.compute_readings(transfer)
    return parse_model(PosteriorRequest, {"voltages": readings, "reference": readings, "rig": rig})
