"""Statistics of a whole recording, accumulated with a few numbers per frame."""

from array import array
from collections import Counter
from math import nan

from eitflow.analysis.lungs.statistics import BreathStatistics
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.schemas.results import Result

MAX_DESCRIBED_WARNINGS = 5
MAX_DESCRIBED_REFERENCES = 4

WarningKey = tuple[str, tuple[int, ...]]
"""A warning's code and electrodes."""


class RecordingStatistics:
    """What the summary and the overview plot report about a recording."""

    def __init__(self) -> None:
        self.frame_count = 0
        self.times = array("d")
        """Each frame's time in seconds, NaN if unknown."""
        self.trace = array("f")
        """Each frame's low, median and high: of a thorax's global signal, or else of the area."""
        self.breaths = BreathStatistics()
        self.object_counts: Counter[int] = Counter()
        """The number of frames with each number of objects."""
        self.last_with_objects: Result | None = None
        self.inspiration_count = 0
        self.warned_indices = array("q")
        self.gap_indices = array("q")
        """The frames that follow a gap."""
        self.error_count = self.refined_count = self.converged_count = 0
        self.first_error = ""
        self._reference_changes: list[tuple[int, str]] = []
        self._warning_counts: Counter[WarningKey] = Counter()
        self._first_warnings: dict[WarningKey, tuple[int, str]] = {}

    def add_outcome(self, outcome: FrameOutcome) -> None:
        """Accumulate the next frame's `outcome`."""
        self.frame_count += 1
        self.times.append(nan if outcome.time is None else outcome.time)
        self.inspiration_count += outcome.ends_inspiration
        if outcome.gap is not None:
            self.gap_indices.append(outcome.index)
        if outcome.result:
            self._add_result(outcome.index, outcome.result)
        else:
            self.trace.extend((nan, nan, nan))
            self.error_count += 1
            self.first_error = self.first_error or f"frame {outcome.index}: {outcome.error_message}"

    def describe_references(self) -> str:
        """Return the id of each reference and, if there are several, its first frame."""
        changes = self._reference_changes
        if len(changes) <= 1:
            return f"reference {changes[0][1]}" if changes else ""
        parts = [f"{id} from frame {index}" for index, id in changes[:MAX_DESCRIBED_REFERENCES]]
        if omitted := changes[MAX_DESCRIBED_REFERENCES:]:
            parts.append(f"and {len(omitted)} more")
        return f"references {', '.join(parts)}"

    def describe_warnings(self) -> list[str]:
        """Return a line for each of the most frequent warnings, with its first message."""
        lines = []
        for key, count in self._warning_counts.most_common(MAX_DESCRIBED_WARNINGS):
            first_index, message = self._first_warnings[key]
            extent = f" in {count} of {self.frame_count} frames, from frame {first_index}"
            lines.append(f"{key[0]}{extent if self.frame_count > 1 else ''}: {message}")
        if (omitted_count := len(self._warning_counts) - MAX_DESCRIBED_WARNINGS) > 0:
            lines.append(f"and {omitted_count} rarer kinds")
        return lines

    def _add_result(self, index: int, result: Result) -> None:
        signals = result.signals if result.layout.sides else None
        interval = signals["global"] if signals else result.area
        self.trace.extend((interval.low, interval.median, interval.high))
        changes = self._reference_changes
        if result.reference_id and not (changes and changes[-1][1] == result.reference_id):
            changes.append((index, result.reference_id))
        if result.objects is not None:
            self.object_counts[len(result.objects)] += 1
        if result.objects:
            self.last_with_objects = result
        self.breaths.add_result(result)
        if result.refinement:
            self.refined_count += 1
            self.converged_count += result.refinement.converged
        if warnings := result.warnings + (result.breath.warnings if result.breath else []):
            self.warned_indices.append(index)
            by_key = {(item.code, tuple(item.electrodes or ())): item for item in warnings}
            for key, warning in by_key.items():
                self._warning_counts[key] += 1
                self._first_warnings.setdefault(key, (index, warning.message))
