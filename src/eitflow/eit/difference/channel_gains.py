"""The gains of a single-ended device's channels, each of which reads one electrode's potential.

A potential is far larger than the differences that carry the image, so a gain change of 1% can
look like an object. The fit projects such changes out, and a large one marks a faulty electrode.
"""

import numpy as np

from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.runtime.arrays import Array, Mask

_MIN_GAIN_CHANGE = 0.02
_MIN_SIGNIFICANCE = 6
"""In sds of a gain's estimate."""
_MAX_FAULT_COUNT = 2


class ChannelGainDetector:
    def __init__(self, model: LinearObservationModel, responses: Array) -> None:
        """`responses`, (reading, electrode), are the changes per unit of gain, before weighting."""
        contacts = model.rig.drive * model.rig.measure
        columns = model.weights[:, None] * np.hstack([responses, contacts])
        self._to_gains = np.linalg.pinv(columns, rcond=1e-6)[: responses.shape[1]]
        self._change_to_gains = self._to_gains @ model.sensitivity
        self._unit_sds = np.linalg.norm(self._to_gains, axis=1)

    def find_faulty_electrodes(self, change: Array, image_change: Array, noise: float) -> Mask:
        """Mask the electrodes whose gain has changed, unless many have.

        `change`, (reading,), is weighted and has the noise level `noise`. `image_change`,
        (coordinate,), explains a part of it.
        """
        gains = self._to_gains @ change - self._change_to_gains @ image_change
        deviations = np.abs(gains - np.sort(gains)[len(gains) // 2]) * (self._unit_sds > 1e-9)
        limits = np.maximum(_MIN_SIGNIFICANCE * noise * self._unit_sds, _MIN_GAIN_CHANGE)
        is_faulty: Mask = deviations > np.maximum(limits, deviations.max() / 2)
        return is_faulty if is_faulty.sum() <= _MAX_FAULT_COUNT else np.zeros_like(is_faulty)
