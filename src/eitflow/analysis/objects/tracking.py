"""Follow objects from frame to frame, by greedy nearest-neighbor assignment."""

from itertools import count
from math import dist
from typing import NamedTuple

from eitflow.schemas.results import DetectedObject

MAX_STEP = 0.5
"""In body radii: the farthest that an object may move between two detections."""
MAX_MISSED_FRAMES = 10


class _Detection(NamedTuple):
    kind: str
    position: list[float]
    frame_index: int


class ObjectTracker:
    def __init__(self, body_radius: float) -> None:
        """Track centroids whose unit makes the body's radius `body_radius`."""
        self._max_step = MAX_STEP * body_radius
        self._latest: dict[int, _Detection] = {}
        self._frame_indices, self._new_tracks = count(), count(1)

    def assign_tracks(self, objects: list[DetectedObject]) -> list[int]:
        """Return the track number, from 1, of each of the next frame's `objects`."""
        frame_index = next(self._frame_indices)
        detections = [
            _Detection(item.kind, [value.median for value in item.centroid.values()], frame_index)
            for item in objects
        ]
        matches = self._match_detections(detections)
        tracks = [matches.get(index) or next(self._new_tracks) for index in range(len(objects))]
        self._latest = {
            track: detection
            for track, detection in self._latest.items()
            if frame_index - detection.frame_index <= MAX_MISSED_FRAMES
        } | dict(zip(tracks, detections, strict=True))
        return tracks

    def _match_detections(self, detections: list[_Detection]) -> dict[int, int]:
        """Return tracks by detection index. A more recent track has priority, then a nearer one."""
        candidates = sorted(
            (-latest.frame_index, step, index, track)
            for index, detection in enumerate(detections)
            for track, latest in self._latest.items()
            if latest.kind == detection.kind
            and (step := dist(latest.position, detection.position)) <= self._max_step
        )
        matches: dict[int, int] = {}
        for *_, index, track in candidates:
            if index not in matches and track not in matches.values():
                matches[index] = track
        return matches
