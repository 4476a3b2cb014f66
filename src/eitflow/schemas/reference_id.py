"""The identifier by which results name their reference."""

from hashlib import sha256

import numpy as np

from eitflow.runtime.arrays import Array


def compute_reference_id(reference: Array | None) -> str | None:
    """Return 12 hex digits that identify `reference`, (reading,), or None if there is none."""
    if reference is None:
        return None
    # NaN and zero have several bit patterns, of which JSON preserves only one.
    readings = np.where(np.isnan(reference), np.nan, reference + 0.0)
    return sha256(readings.astype("<f8").tobytes()).hexdigest()[:12]
