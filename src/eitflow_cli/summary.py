"""The summary that `eitflow image` prints."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from eitflow.io.inputs import ResolvedInput
from eitflow.io.writers import WriterContext
from eitflow.pipeline.session import ImagingSession
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow.rigs import Rig
from eitflow.schemas.results import Layout, Result

MAX_LISTED_GAPS = 3
MIN_INSPIRATIONS_FOR_WARNING = 3

SummaryRows = Iterator[tuple[str, str]]
"""Pairs of a label and its text."""


def format_summary(
    context: WriterContext,
    session: ImagingSession,
    resolved: ResolvedInput,
    output_paths: list[Path],
    elapsed_seconds: float,
) -> str:
    """Return the lines that describe the model, the rig, the results and `output_paths`."""
    statistics, first = context.statistics, context.first_result
    is_thorax = first.layout.sides is not None
    imaged_count = statistics.frame_count - statistics.error_count
    rate = f", recorded at {context.recording.rate:.4g} a second" if context.recording.rate else ""
    rows = [
        ("model", f"{first.model.name} ({first.model.hash}) on {session.adapter.engine.name}"),
        ("rig", _describe_rig(session.adapter.rig, first.layout)),
        *(_describe_belt(first.layout) if is_thorax else ()),
        *(_describe_reference(statistics, resolved) if first.reference_id else ()),
        ("frames", f"{imaged_count}{rate}, imaged in {elapsed_seconds:.1f} s"),
        *(_describe_frame(first) if imaged_count <= 1 else _describe_series(statistics, is_thorax)),
        *(("warning", warning) for warning in statistics.describe_warnings()),
        *(("wrote", str(path)) for path in output_paths),
    ]
    return "\n".join(f"{label:<8} {text}" for label, text in rows)


def _describe_rig(rig: Rig, layout: Layout) -> str:
    """Use the orientation of `layout`, as a model's own electrode positions override the rig's."""
    angle, clockwise = layout.first_electrode_deg, layout.clockwise
    return str(replace(rig, first_electrode_deg=angle, clockwise=clockwise))


def _describe_belt(layout: Layout) -> SummaryRows:
    assert layout.positions is not None
    x, y = layout.positions.T
    yield (
        "belt",
        f"electrode {y.argmax() + 1} on the sternum and {x.argmax() + 1} on the subject's left; "
        "if not, set --first-electrode-deg or --[counter-]clockwise",
    )


def _describe_reference(statistics: RecordingStatistics, resolved: ResolvedInput) -> SummaryRows:
    source = resolved.reference_source
    if resolved.reference is None:
        source = "the first end-expiration, or failing that the first frame"
    yield "against", f"{statistics.describe_references()}: {source}"


def _describe_frame(result: Result) -> SummaryRows:
    if result.signals:
        yield "change", f"{result.signals['global']:.3g} in log conductivity, over the whole body"
    yield "area", f"{result.area} of the body"
    yield from _describe_objects(result)
    yield "radius", f"{result.radius.value:.3g}, at percentile {result.radius.percentile:.0f}"
    if result.refinement:
        yield "refined", f"{result.refinement}, {result.refinement.forward_solves} forward solves"


def _describe_objects(result: Result, prefix: str = "") -> SummaryRows:
    if result.objects == []:
        yield "objects", "none"
    for item in result.objects or ():
        yield "object", f"{prefix}{item.describe(result.layout)}"


def _describe_object_series(statistics: RecordingStatistics) -> SummaryRows:
    counts = sorted(statistics.object_counts.items())
    listing = ", ".join(f"{count or 'none'} in {frame_count}" for count, frame_count in counts)
    yield "objects", f"{listing} of {statistics.object_counts.total()} frames"
    if last := statistics.last_with_objects:
        yield from _describe_objects(last, f"in frame {last.seq}: ")


def _describe_series(statistics: RecordingStatistics, is_thorax: bool) -> SummaryRows:
    low, median, high = np.nanquantile(statistics.trace[1::3], [0, 0.5, 1])
    if is_thorax:
        yield "change", f"from {low:.3g} to {high:.3g} in log conductivity, over the whole chest"
        yield from statistics.breaths.iter_report_lines()
    else:
        yield "area", f"{median:.1%} of the body in the median frame, from {low:.1%} to {high:.1%}"
    if statistics.object_counts:
        yield from _describe_object_series(statistics)
    if not is_thorax and statistics.inspiration_count >= MIN_INSPIRATIONS_FOR_WARNING:
        yield (
            "warning",
            f"the readings rose and fell together {statistics.inspiration_count} times, as in "
            "breathing, which this model is not made to show. For a chest, use --model lungs16",
        )
    if refined_count := statistics.refined_count:
        yield "refined", f"{statistics.converged_count} of {refined_count} frames converged"
    if statistics.gap_indices:
        yield "gaps", _describe_gaps(statistics)


def _describe_gaps(statistics: RecordingStatistics) -> str:
    times = statistics.times
    durations = {index: times[index] - times[index - 1] for index in statistics.gap_indices}
    longest = sorted(durations, key=lambda index: -abs(durations[index]))[:MAX_LISTED_GAPS]
    listing = ", ".join(f"{durations[index]:.3g} s before frame {index}" for index in longest)
    return f"{len(durations)}; the longest: {listing}"
