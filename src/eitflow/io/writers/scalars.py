"""The scalar columns of a frame and of a breath, which every format of numbers shares."""

from collections.abc import Mapping
from math import nan

from eitflow.analysis.lungs.statistics import BREATH_METRIC_NAMES
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.schemas.results import Breath, Interval, Result


def extract_frame_scalars(outcome: FrameOutcome, template: Result) -> dict[str, float]:
    """Return the columns of `outcome`. Without a result, those of `template` are set to NaN."""
    result = outcome.result or template
    signals = {f"signal_{name}": signal for name, signal in (result.signals or {}).items()}
    scalars = {
        **flatten_intervals({"area": result.area, **signals}),
        "radius": result.radius.value,
        "radius_percentile": result.radius.percentile,
    }
    if result.layout.sides:
        scalars |= flatten_intervals({"heart_rate": result.heart_rate})
        scalars["apnea_seconds"] = result.apnea.seconds if result.apnea else 0
    if refinement := result.refinement:
        scalars |= refinement.model_dump(include={"acceptance", "ess", "converged"})
    return {
        "frame": outcome.index,
        "time": nan if outcome.time is None else outcome.time,
        "gap": nan if outcome.gap is None else outcome.gap,
    } | {name: float(value) if outcome.result else nan for name, value in scalars.items()}


def extract_breath_scalars(breath: Breath | None) -> dict[str, float]:
    """Return the columns of `breath`, with NaN for each value that is missing."""
    indices = {"start": breath.start if breath else nan, "peak": breath.peak if breath else nan}
    intervals = dict.fromkeys(BREATH_METRIC_NAMES) | (breath.get_intervals() if breath else {})
    scalars = indices | flatten_intervals(intervals)
    return {f"breath_{name}": value for name, value in scalars.items()}


def format_warning_codes(outcome: FrameOutcome) -> str:
    """Return the distinct warning codes of `outcome` and its breath, separated by spaces."""
    if outcome.result is None:
        return "not_imaged"
    breath = outcome.result.breath
    warnings = outcome.result.warnings + (breath.warnings if breath else [])
    return " ".join(dict.fromkeys(warning.code for warning in warnings))


def flatten_intervals(intervals: Mapping[str, Interval | None]) -> dict[str, float]:
    """Return a column per bound of each of `intervals`, such as `area_low`, with NaN for None."""
    return {
        f"{name}_{field}": getattr(interval, field, nan)
        for name, interval in intervals.items()
        for field in Interval.model_fields
    }
