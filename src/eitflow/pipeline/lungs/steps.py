"""The division of recordings into steps, with their settled breaths and pressures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eitflow.analysis.lungs.pressures import measure_pressures
from eitflow.analysis.lungs.step_detection import LevelJump, find_level_jumps
from eitflow.pipeline.lungs.options import TrialOptions
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError
from eitflow.schemas.lung_results import RecordingSpan

_MIN_JUMP_TO_TIDAL = 0.08
_MIN_PEEP_CHANGE = 0.75
_MIN_DRIVING_PRESSURE = 1
_MAX_LISTED_STEPS = 30


@dataclass(frozen=True)
class StepPlan:
    start: int
    end: int
    inspirations: Indices
    """(breath, 2): the start and peak of each settled breath."""
    peep: float | None
    driving_pressure: float | None


@dataclass(frozen=True)
class StepPlanner:
    spans: list[RecordingSpan]
    inspirations: Indices
    """(breath, 2): each breath's start and peak."""
    impedance: Array
    """(frame,)"""
    pressure: Array | None
    """(frame,): the airway pressure, if the recordings have it."""

    def plan_steps(self, options: TrialOptions) -> list[StepPlan]:
        """Return the steps. Raise InputError if they do not match the pressures in `options`."""
        starts = sorted({span.start for span in self.spans} | set(self._find_starts(options)))
        plans = [self._plan_step(*bounds) for bounds in pairwise([*starts, len(self.impedance)])]
        for name in ("peep", "driving_pressure"):
            if (values := getattr(options, name)) is None:
                continue
            if name == "driving_pressure" and len(values) == 1:
                values = values * len(plans)
            if len(values) != len(plans):
                listing = ",".join(map(str, starts[:_MAX_LISTED_STEPS]))
                raise InputError(
                    f"`{name}` has {len(values)} values, but there are {len(plans)} steps, which "
                    f"start at frames {listing}; give a value for each, or set `steps`"
                )
            plans = [replace(p, **{name: value}) for p, value in zip(plans, values, strict=True)]
        return plans

    def _find_starts(self, options: TrialOptions) -> list[int]:
        if options.steps is not None:
            if (last := max(options.steps, default=0)) >= len(self.impedance):
                raise InputError(
                    f"`steps` has frame {last}, but there are {len(self.impedance)} frames"
                )
            return options.steps
        if options.peep and len(options.peep) == len(self.spans):
            return []
        return [start for span in self.spans for start in self._iter_level_changes(span)]

    def _iter_level_changes(self, span: RecordingSpan) -> Iterator[int]:
        inspirations = self._select_inspirations(span.start, span.end)
        if not len(inspirations):
            return
        if self.pressure is not None and np.isfinite(self.pressure[inspirations]).all():
            trace, min_size = self.pressure, _MIN_PEEP_CHANGE
        else:
            trace = self.impedance
            min_size = _MIN_JUMP_TO_TIDAL * float(np.median(np.diff(trace[inspirations])))
        for jump in find_level_jumps(trace[inspirations[:, 0]], min_size):
            yield _locate_jump(trace, inspirations, jump)

    def _plan_step(self, start: int, end: int) -> StepPlan:
        """Omit the first quarter of the breaths after a change, and the last, which may be cut."""
        inspirations = self._select_inspirations(start, end)
        if len(inspirations) > 2 and all(span.start != start for span in self.spans):
            inspirations = inspirations[max(len(inspirations) // 4, 1) :]
        if len(inspirations) > 3:
            inspirations = inspirations[:-1]
        if self.pressure is None or not len(inspirations):
            return StepPlan(start, end, inspirations, None, None)
        pressures = [measure_pressures(self.pressure, *frames) for frames in inspirations.tolist()]
        measured = [pair for pair in pressures if np.isfinite(pair).all()] or [(np.nan, np.nan)]
        peep, plateau = np.median(measured, axis=0).tolist()
        if not plateau - peep >= _MIN_DRIVING_PRESSURE:  # missing, or not ventilated
            return StepPlan(start, end, inspirations, None, None)
        return StepPlan(start, end, inspirations, round(peep, 1), round(plateau - peep, 2))

    def _select_inspirations(self, start: int, end: int) -> Indices:
        starts, peaks = self.inspirations.T
        selected: Indices = self.inspirations[(start <= starts) & (peaks < end)]
        return selected


def _locate_jump(trace: Array, inspirations: Indices, jump: LevelJump) -> int:
    """Return the frame at which `trace` first shows the new level of `jump`."""
    (_, previous_peak), (start, peak), (next_start, _) = inspirations[jump.breath - 1 :][:3]
    if jump.size > 0:
        return int(start if trace[peak] - trace[previous_peak] > jump.size / 2 else next_start)
    return int(peak + np.argmax(trace[peak : next_start + 1] <= trace[start] + jump.size / 4))
