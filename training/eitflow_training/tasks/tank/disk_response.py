"""The linear forward model of `disk`, with which a tank's fit check compares its image."""

import numpy as np

from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.gaussian.body_cache import get_body
from eitflow.pipeline.catalog import Catalog
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array

_MAX_RANK = 128


def compute_disk_response(pairs: GapPairs, covariance_root: Array) -> Array:
    """Return the whitened change from each principal mode of disk's prior: (mode, coordinate)."""
    rig = build_ring_rig("adjacent", pairs.electrode_count)
    body = get_body(Catalog()["disk"].manifest.recipe, rig)
    fields = body.uniform_fields
    sensitivity = pairs.compute_sensitivity(rig) * pairs.project_transfer(fields.transfer)
    jacobian = fields.compute_jacobian(rig, body.cell_modes)
    response = np.linalg.lstsq(sensitivity @ covariance_root, jacobian)[0]
    axes, sizes, _ = np.linalg.svd(response, full_matrices=False)
    principal: Array = (axes * sizes).T[:_MAX_RANK].astype(np.float32)
    return principal
