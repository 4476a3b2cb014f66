"""Calibration of inclusion probabilities and area intervals against the ground truth."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.io.plots.saving import save_figure
from eitflow.runtime.arrays import Array, Mask
from eitflow.schemas.results import Interval, Result
from eitflow_training.interval_scales import fit_area_calibration
from eitflow_training.strata import AREA_EDGES, NO_STRATA, Strata, StratifiedCoverage, label_bin

BIN_COUNT = 10
_MIN_PIXELS_PER_BIN = 100  # the observed frequency of a smaller bin is too noisy to score


class CalibrationMetrics:
    """Accumulates a reliability diagram, area coverage and IMH acceptance over test frames."""

    def __init__(self) -> None:
        self.acceptance_rates: list[float] = []
        self._areas: list[tuple[float, float, float, float]] = []
        self._shape_groups: list[str] = []
        self._warning_codes: list[set[str]] = []
        self._strata = StratifiedCoverage()
        self._bin_sums = np.zeros((3, BIN_COUNT))

    def add_result(
        self,
        result: Result,
        true_inclusion: Mask,
        strata: Strata = NO_STRATA,
        coverages: Mapping[str, float] | None = None,
    ) -> None:
        """Record `result` against the ground truth `true_inclusion`, (grid, grid).

        The area's coverage and any other `coverages` are recorded under `strata` and the true area.
        """
        inside = ~np.isnan(result.inclusion_probability)
        predicted, actual = result.inclusion_probability[inside], true_inclusion[inside]
        bins = np.minimum(predicted * BIN_COUNT, BIN_COUNT - 1).astype(int)
        self._bin_sums += [np.bincount(bins, w, BIN_COUNT) for w in (None, predicted, actual)]
        self._warning_codes.append({warning.code for warning in result.warnings})
        self.add_area(result.area, actual.mean(), strata, coverages)

    def add_area(
        self,
        area: Interval,
        true_area: float,
        strata: Strata,
        coverages: Mapping[str, float] | None = None,
    ) -> None:
        """Record only the coverages of a case, whose warnings and pixels are not scored."""
        self._areas.append((true_area, area.low, area.median, area.high))
        self._shape_groups.append(strata.get("shapes", ""))
        self._strata.add_case(
            {**strata, "true area": label_bin(true_area, AREA_EDGES, ".0%")},
            {"area_coverage_90": area.low <= true_area <= area.high, **(coverages or {})},
        )

    def fit_area_calibration(self) -> IntervalCalibration:
        """Return the calibration that gives the recorded area intervals 90% coverage."""
        truths, *bounds = np.array(self._areas).T
        return fit_area_calibration(truths, np.array(bounds), self._shape_groups)

    def compute_scores(self) -> dict[str, float]:
        """Return the scores under the names that a manifest stores."""
        predicted, observed = self._compute_reliability()
        scores = {
            "test_frames": len(self._areas),
            "area_coverage_90": self._compute_coverage_mask().mean(),
            "worst_calibration_gap": np.abs(predicted - observed).max(),
        }
        for code in ("outside_prior", "poor_fit"):
            scores[f"{code}_rate"] = np.mean([code in codes for codes in self._warning_codes])
        if self.acceptance_rates:
            scores["imh_acceptance"] = np.mean(self.acceptance_rates)
        return {
            name: float(score) for name, score in scores.items()
        } | self._strata.compute_scores()

    def save_plot(self, title: str, path: Path) -> None:
        """Write a figure with one panel per metric to `path`."""
        panels = [self._plot_reliability, self._plot_areas]
        panels += [self._plot_acceptance] if self.acceptance_rates else []
        figure = Figure(figsize=(4.2 * len(panels), 4.2), layout="constrained")
        figure.suptitle(f"{title}: {len(self._areas)} held-out simulations")
        for plot_panel, axes in zip(panels, figure.subplots(1, len(panels)), strict=True):
            plot_panel(axes)
            axes.spines[["top", "right"]].set_visible(False)
        save_figure(figure, path, dpi=110)

    def _compute_reliability(self) -> tuple[Array, Array]:
        """Return each bin's mean predicted probability and observed frequency."""
        counts, predicted, actual = self._bin_sums[:, self._bin_sums[0] >= _MIN_PIXELS_PER_BIN]
        return predicted / counts, actual / counts

    def _compute_coverage_mask(self) -> Mask:
        truth, low, _, high = np.array(self._areas).T
        covered: Mask = (low <= truth) & (truth <= high)
        return covered

    def _plot_reliability(self, axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color="0.7")
        axes.plot(*self._compute_reliability(), "o-")
        axes.set(title="Inclusion probability", xlabel="predicted", ylabel="observed frequency")

    def _plot_areas(self, axes: Axes) -> None:
        truth, low, _, high = np.array(self._areas).T
        covered = self._compute_coverage_mask()
        axes.axhline(0, color="0.7")
        for mask, color, label in ((covered, "C0", "covers"), (~covered, "C1", "misses")):
            bounds = (low - truth)[mask], (high - truth)[mask]
            axes.vlines(truth[mask], *bounds, color, alpha=0.5, label=f"{label} {mask.mean():.0%}")
        axes.legend(frameon=False)
        axes.set(title="90% interval of the area", xlabel="true area", ylabel="interval − truth")

    def _plot_acceptance(self, axes: Axes) -> None:
        axes.hist(self.acceptance_rates, bins=20, range=(0, 1))
        title = f"IMH acceptance, mean {np.mean(self.acceptance_rates):.0%}"
        axes.set(title=title, xlabel="acceptance", ylabel="frames")
