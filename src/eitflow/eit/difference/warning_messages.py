"""The text of the difference models' warnings."""

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Mask
from eitflow.schemas.results import FrameWarning

_MAX_LISTED_READINGS = 3


def report_bad_electrodes(is_bad: Mask, *, affects_reference: bool) -> FrameWarning:
    numbers = _list_electrode_numbers(is_bad)
    subject = "Electrodes {} give" if len(numbers) > 1 else "Electrode {} gives"
    note = " (the reference is affected)" if affects_reference else ""
    message = (
        f"{subject.format(', '.join(map(str, numbers)))} missing, stuck or erratic readings"
        f"{note}. The readings were excluded, so the image is less certain nearby. "
        "Check the contact and the cable."
    )
    return FrameWarning(code="bad_electrode", message=message, electrodes=numbers)


def report_missing_readings(missing: Rig) -> FrameWarning:
    """Describe the excluded readings, which are those of the rig `missing`."""
    descriptions = [
        f"drive {_list_electrode_numbers(drive)}, measure {_list_electrode_numbers(measure)}"
        for drive, measure in zip(
            missing.drive[:_MAX_LISTED_READINGS] != 0, missing.measure != 0, strict=False
        )
    ]
    if missing.reading_count > _MAX_LISTED_READINGS:
        descriptions.append("...")
    message = (
        "Readings that are missing or out of range in the frame or the reference were excluded: "
        f"{missing.reading_count} ({'; '.join(descriptions)}). If the device never measures them, "
        "remove them from the rig."
    )
    return FrameWarning(code="missing_readings", message=message)


def report_inconsistent_frame(noise_level: float) -> FrameWarning:
    message = (
        f"Readings that should agree by reciprocity differ by about {noise_level:.0%} of a typical "
        "reading, so the image may be wrong. Check that the rig has the device's protocol and "
        "reading order. If the "
        "device is only noisy, average frames or set `noise` to its noise level."
    )
    return FrameWarning(code="inconsistent_frame", message=message)


def report_gain_change(electrodes: Mask, relative_change: float) -> FrameWarning:
    message = (
        f"The gain of the channel on electrodes {_list_electrode_numbers(electrodes)} has changed "
        f"by {relative_change:+.0%} since the reference, which can appear as an object. "
        "Check the channel, and take a new reference."
    )
    return FrameWarning(code="inconsistent_frame", message=message)


def report_coarse_readings(rounding_step: float) -> FrameWarning:
    message = (
        f"The readings are rounded to {rounding_step:g}, which is about as large as their change, "
        "so sizes and shapes may be wrong. Record more digits."
    )
    return FrameWarning(code="coarse_readings", message=message)


def report_background_change(factor: float) -> FrameWarning:
    message = (
        f"The frame's readings are {factor:.2f} times the reference's overall, so the current, the "
        "background conductivity or something along the wall has changed. The image excludes that "
        "factor. Take a new reference."
    )
    return FrameWarning(code="background_changed", message=message)


def report_ambiguous_protocol() -> FrameWarning:
    message = (
        "This protocol drives and measures only opposite electrodes, so it cannot tell a point "
        "from its opposite: each object also appears rotated by 180°. Measure between adjacent "
        "electrodes to resolve it."
    )
    return FrameWarning(code="ambiguous_protocol", message=message)


def _list_electrode_numbers(electrodes: Mask) -> list[int]:
    return [int(index) + 1 for index in np.flatnonzero(electrodes)]
