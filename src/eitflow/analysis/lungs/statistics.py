"""Summary statistics of a recording's breaths."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, harmonic_mean, median

from eitflow.analysis.lungs.ventilation import CENTER_AXES
from eitflow.eit.body.raster import LAYERS
from eitflow.schemas.results import Breath, Result

_SIDES = ("right", "left")
_QUADRANTS = ("front_right", "front_left", "back_right", "back_left")
BREATH_METRIC_NAMES = (
    *("period_frames", "rate", "tidal_change"),
    *(f"share_{name}" for name in (*LAYERS, *_QUADRANTS, *_SIDES)),
    *(f"centre_{name}" for name in CENTER_AXES),
    *("global_inhomogeneity", "silent_spaces", "eeli", "ventilation_delay_sd", "pendelluft"),
)
"""The keys of `Breath.get_intervals()`."""


class BreathStatistics:
    """Accumulates the metrics of breaths, without retaining their images."""

    def __init__(self) -> None:
        self.peaks = array("q")
        """The seq of each breath's peak."""
        self._medians: dict[str, array[float]] = defaultdict(lambda: array("f"))
        """By metric name: each breath's posterior median."""
        self._apnea_seconds: dict[int, float] = {}
        """By the seq at which each began."""

    def add_result(self, result: Result) -> None:
        """Accumulate the breath, the heart rate and the apnea that `result` may have."""
        if result.breath:
            self._add_breath(result.breath)
        if result.heart_rate:
            self._medians["heart_rate"].append(result.heart_rate.median)
        if result.apnea:
            self._apnea_seconds[result.apnea.start] = result.apnea.seconds

    def _add_breath(self, breath: Breath) -> None:
        self.peaks.append(breath.peak)
        for name, interval in breath.get_intervals().items():
            if interval:
                self._medians[name].append(interval.median)

    def iter_report_lines(self) -> Iterator[tuple[str, str]]:
        """Yield (label, text). Each metric is its median over the breaths."""
        yield "breaths", self._format_timing()
        if self._medians["heart_rate"]:
            yield "heart", f"{self._compute_median('heart_rate'):.0f} a minute"
        if durations := self._apnea_seconds.values():
            yield "apneas", f"{len(durations)}; the longest lasts {max(durations):.0f} s"
        if not self.peaks:
            return
        yield "sides", self._format_percentages("share", _SIDES)
        layers = ", ".join(f"{self._compute_median(f'share_{name}'):.0%}" for name in LAYERS)
        yield "layers", f"from the front: {layers}"
        yield "front", self._format_percentages("share_front", _SIDES)
        yield "back", self._format_percentages("share_back", _SIDES)
        yield "centre", self._format_percentages("centre", CENTER_AXES)
        yield "GI index", f"{self._compute_median('global_inhomogeneity'):.2f}"
        yield "", "these are medians over the breaths; `eitflow analyze` gives their intervals"

    def _format_timing(self) -> str:
        parts = [str(len(self.peaks) or "none found")]
        if periods := self._medians["period_frames"]:
            parts.append(f"mean period {fmean(periods):.1f} frames")
            rates = self._medians["rate"]
            parts.append(f"{harmonic_mean(rates):.1f} a minute" if rates else "no frame rate given")
        return ", ".join(parts)

    def _format_percentages(self, prefix: str, names: tuple[str, ...]) -> str:
        return ", ".join(
            f"{name.replace('_', ' ')} {self._compute_median(f'{prefix}_{name}'):.0%}"
            for name in names
        )

    def _compute_median(self, name: str) -> float:
        return median(self._medians[name])
