"""The readings and frames that are reliable enough to define a recording's basis."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from eitflow.eit.body.model import BodyModel
from eitflow.eit.quality.electrodes import ElectrodeIncidence
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import FrameWarning

_MAX_FAULTY_FRACTION = 0.1
"""An electrode or reading that fails more often is excluded; otherwise its bad frames are."""


class Screening(NamedTuple):
    is_excluded: Mask
    """(reading,)"""
    excluded_electrodes: frozenset[int]
    """One-based."""
    warnings: list[FrameWarning]
    """The first warning of each kind that many frames have."""
    is_usable: Mask
    """(frame,)"""

    def accepts_frame(self, warnings: list[FrameWarning] | None) -> bool:
        """Whether a frame with `warnings` was imaged, and has no further bad electrode."""
        return warnings is not None and _get_electrodes(warnings) <= self.excluded_electrodes


def validate_voltages(model: BodyModel, voltages: Array) -> list[FrameWarning] | None:
    """Return the data-quality warnings of one frame, or None if it cannot be imaged."""
    try:
        return model.extract_features(voltages).warnings
    except InputError:
        return None


def screen_frames(model: BodyModel, frames: Array) -> Screening:
    """Validate `frames`, (frame, reading), against the reference of `model`."""
    reports = [validate_voltages(model, voltages) for voltages in frames]
    limit = _MAX_FAULTY_FRACTION * len(frames)
    counts = Counter(number for report in reports for number in _get_electrodes(report or []))
    electrodes = frozenset(number for number, count in counts.items() if count > limit)
    is_bad = np.isin(np.arange(model.rig.electrode_count) + 1, list(electrodes))
    is_excluded = ElectrodeIncidence(model.rig).find_affected_readings(is_bad)
    is_imaged = np.array([report is not None for report in reports])
    is_excluded |= (~(np.abs(frames[is_imaged]) > 0)).sum(axis=0) > limit
    is_complete: Mask = np.logical_and.reduce(np.abs(frames[:, ~is_excluded]) > 0, axis=1)
    screening = Screening(is_excluded, electrodes, _select_frequent(reports, limit), is_complete)
    is_usable = is_complete & np.array([screening.accepts_frame(report) for report in reports])
    if is_usable.sum() < 2:
        raise InputError(
            "too few frames have all of their readings and electrodes; check the device, or "
            "analyze a part of the recording. `eitflow image` reports each frame's fault"
        )
    return screening._replace(is_usable=is_usable)


def _get_electrodes(warnings: list[FrameWarning]) -> set[int]:
    return {number for warning in warnings for number in warning.electrodes or ()}


def _select_frequent(reports: list[list[FrameWarning] | None], limit: float) -> list[FrameWarning]:
    groups: dict[tuple[object, ...], list[FrameWarning]] = {}
    for warning in (warning for report in reports for warning in report or ()):
        groups.setdefault((warning.code, *(warning.electrodes or ())), []).append(warning)
    return [group[0] for group in groups.values() if len(group) > limit]
