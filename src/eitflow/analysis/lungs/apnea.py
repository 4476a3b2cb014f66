"""Pauses in breathing, at the end of expiration or of inspiration."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from eitflow.analysis.lungs.live.breath_phase import MIN_APNEA_SECONDS
from eitflow.runtime.arrays import Array, Indices
from eitflow.schemas.lung_results import RecordingSpan
from eitflow.schemas.results import Apnea


def iter_apneas(impedance: Array, extremes: Indices, span: RecordingSpan) -> Iterator[Apnea]:
    """Yield the apneas of `span`. `extremes`, (breath, 2), are the breaths' starts and peaks."""
    if not span.frame_rate:
        return
    inspirations = extremes[(span.start <= extremes[:, 0]) & (extremes[:, 0] < span.end)].tolist()
    crossings = [span.start]
    next_starts = [*(start for start, _ in inspirations), span.end - 1][1:]
    for (start, peak), next_start in zip(inspirations, next_starts, strict=True):
        half_rise = (impedance[start] + impedance[peak]) / 2
        half_fall = max(half_rise, (impedance[peak] + impedance[peak : next_start + 1].min()) / 2)
        crossings.append(start + int(np.argmax(impedance[start : peak + 1] >= half_rise)))
        crossings.append(peak + int(np.argmax(impedance[peak : next_start + 1] <= half_fall)))
    phases: tuple[Literal["expiration", "inspiration"], ...] = ("expiration", "inspiration")
    for index, (start, end) in enumerate(zip(crossings, [*crossings[1:], span.end], strict=True)):
        if (seconds := (end - start) / span.frame_rate) >= MIN_APNEA_SECONDS:
            yield Apnea(start=start, end=end, seconds=seconds, phase=phases[index % 2])
