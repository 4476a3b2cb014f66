"""The first pass over the recordings: their breaths, and a sample of their frames."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from math import nan

import numpy as np

from eitflow.analysis.lungs.breath_detection import Inspiration
from eitflow.pipeline.recording import Frame, Recording, estimate_frame_rate
from eitflow.pipeline.reference import iter_complete_inspirations
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.lung_results import RecordingSpan

_MAX_SAMPLED_FRAMES = 600
_MAX_SAMPLED_BREATHS = 128


@dataclass
class Survey:
    """Frame indices are counted through all recordings."""

    rig: Rig
    spans: list[RecordingSpan] = field(default_factory=list)
    inspirations: list[Inspiration] = field(default_factory=list)
    """Without their "frames"."""
    sampled_frames: list[Array] = field(default_factory=list)
    """Evenly spaced, each (reading,)."""
    sampled_breaths: list[Array] = field(default_factory=list)
    """Evenly spaced from the first breath on, each (2, reading) at the trough and the peak."""
    _frame_stride: int = 1
    _breath_stride: int = 1

    @property
    def frame_count(self) -> int:
        return self.spans[-1].end if self.spans else 0

    def add_recording(self, name: str, recording: Recording) -> None:
        """Read `recording`, whose frames follow those already added."""
        offset, times = self.frame_count, array("d")
        frames = self._iter_sampling_frames(recording, times)
        for inspiration in iter_complete_inspirations(frames, self.rig):
            self._sample_breath(np.array(inspiration.pop("frames")))
            indices = {key: inspiration[key] + offset for key in ("start", "peak")}
            self.inspirations.append(inspiration | indices)
        if len(times) < 2:
            raise InputError(f"{name} has {len(times)} frames; an analysis needs at least 2")
        rate = recording.rate or estimate_frame_rate(np.array(times)[np.isfinite(times)])
        self.spans.append(
            RecordingSpan(name=name, start=offset, end=offset + len(times), frame_rate=rate)
        )

    def _iter_sampling_frames(self, recording: Recording, times: "array[float]") -> Iterator[Frame]:
        for index, frame in zip(count(self.frame_count), recording):
            times.append(nan if frame.time is None else frame.time)
            if index % self._frame_stride == 0 and len(frame.voltages) == self.rig.reading_count:
                self.sampled_frames.append(frame.voltages)
                self._frame_stride *= _decimate_if_full(self.sampled_frames, _MAX_SAMPLED_FRAMES)
            yield frame

    def _sample_breath(self, frames: Array) -> None:
        if len(self.inspirations) % self._breath_stride == 0:
            self.sampled_breaths.append(frames)
            self._breath_stride *= _decimate_if_full(self.sampled_breaths, _MAX_SAMPLED_BREATHS)


def survey_recordings(recordings: Mapping[str, Recording], rig: Rig) -> Survey:
    """Read `recordings`, by name, once. Raise InputError if no frame fits `rig`."""
    survey = Survey(rig)
    for name, recording in recordings.items():
        survey.add_recording(name, recording)
    if not survey.sampled_frames:
        raise InputError(f"no frame has the {rig.reading_count} readings of `rig` '{rig.name}'")
    return survey


def _decimate_if_full(items: list[Array], max_count: int) -> int:
    """Delete every other of `items` if they exceed `max_count`; return the stride's factor."""
    if len(items) <= max_count:
        return 1
    del items[1::2]
    return 2
