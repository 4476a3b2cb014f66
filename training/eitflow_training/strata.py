"""Coverage by stratum, because a pooled coverage can hide a group in which intervals fail."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from eitflow.bundles.manifest import STRATUM_SEPARATOR

AREA_EDGES = (0.05, 0.15, 0.3)
"""The bounds between the strata of the true area."""
MIN_CASE_COUNT = 30
"""A smaller stratum is reported, but is too noisy to count as the worst."""

Strata = Mapping[str, str]
"""A case's level of each factor, such as {"protocol": "adjacent"}."""
NO_STRATA: Strata = MappingProxyType({})


def label_bin(value: float, edges: Sequence[float], format_spec: str) -> str:
    """Name the interval between ascending `edges` that contains `value`."""
    labels = [format(edge, format_spec) for edge in edges]
    index = int(np.searchsorted(edges, value, side="right"))
    if index == 0:
        return f"under {labels[0]}"
    return f"{labels[-1]} or more" if index == len(edges) else " to ".join(labels[index - 1 :][:2])


class StratifiedCoverage:
    def __init__(self) -> None:
        self._coverages = defaultdict[tuple[str, str, str], list[float]](list)

    def add_case(self, strata: Strata, coverages: Mapping[str, float]) -> None:
        """Record the fraction of a case's intervals that cover the truth, by score name."""
        for factor, level in strata.items():
            for name, coverage in coverages.items():
                self._coverages[factor, level, name].append(coverage)

    def compute_scores(self) -> dict[str, float]:
        """Return the scores `FACTOR/LEVEL/NAME`, `FACTOR/LEVEL/cases` and the worst coverage."""
        scores: dict[str, float] = {}
        for (factor, level, name), coverages in sorted(self._coverages.items()):
            count = max(len(c) for key, c in self._coverages.items() if key[:2] == (factor, level))
            scores[STRATUM_SEPARATOR.join([factor, level, "cases"])] = count
            # A score that few of a stratum's cases have would seem as precise as the others.
            if len(coverages) >= min(count, MIN_CASE_COUNT):
                scores[STRATUM_SEPARATOR.join([factor, level, name])] = float(np.mean(coverages))
        means = [np.mean(c) for c in self._coverages.values() if len(c) >= MIN_CASE_COUNT]
        return ({"worst_stratum_coverage_90": float(min(means))} if means else {}) | scores
