"""An observation's network features and prior-predictive distance."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from eitflow.inference.prior_predictive import rank_distance
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array, Arrays
from eitflow.schemas.results import Radius

NORMAL_SCORES = np.linspace(-3.5, 3.5, 57)
"""The normal scores at which each value's prior-predictive quantiles are stored."""

_POLYNOMIAL_DEGREE = 4
_MAX_FEATURE = 30  # keeps the flow's samples finite for any observation


def compute_design_terms(spec: SimulatorSpec, design: Array) -> Array:
    """Return the (case, row, term) monomials of `design` that predict the mean and variance."""
    one = np.ones((*design.shape[:2], 1))
    factors = np.concatenate([one, _normalize_design(spec, design)], axis=2)
    powers = list(combinations_with_replacement(range(factors.shape[2]), _POLYNOMIAL_DEGREE))
    terms: Array = factors[..., powers].prod(axis=3)
    return terms


@dataclass(frozen=True)
class ObservationEncoder:
    spec: SimulatorSpec
    constants: Arrays

    def compute_z_scores(self, batch: ObservationBatch) -> Array:
        """Standardize `batch` by the prior-predictive mean and sd: (case, row, observed)."""
        mean, variance = self.constants["mean"], self.constants["variance"]
        if self.spec.design:
            terms = compute_design_terms(self.spec, batch.design)
            mean = terms @ mean
            variance = np.maximum(terms @ variance, self.constants["least_variance"])
        total_sd = np.sqrt(variance + batch.noise_sd**2)
        scores: Array = (batch.values - mean) / total_sd * batch.row_mask
        return scores

    def compute_distances(self, batch: ObservationBatch) -> Array:
        """Return the root mean square of the z-scores of `batch`: (case,)."""
        row_mean_squares = np.square(self.compute_z_scores(batch)).mean(axis=2)
        distances: Array = np.sqrt(row_mean_squares.sum(axis=1) / batch.row_counts)
        return distances

    def rank_observation(self, case: ObservationBatch) -> Radius:
        """Rank the distance of `case` among prior-predictive cases with the same row count."""
        index = case.row_counts[0] - 1 if self.spec.design else 0
        quantiles = self.constants["radius_quantiles"][index]
        return rank_distance(float(self.compute_distances(case)[0]), quantiles)

    def extract_features(
        self, batch: ObservationBatch, laplace_features: Array | None = None
    ) -> Array:
        """Return (case, feature). A set has one token per possible row, led by 1 if observed."""
        scores = self.compute_z_scores(batch)
        shared = _extract_shared_features(self.spec, batch, laplace_features)
        ranks = self._compute_normal_scores(batch.values)
        if not self.spec.is_set:
            components = scores.reshape(len(scores), -1) @ self.constants["whitening"]
            return _clip_features(np.hstack([components, ranks.reshape(len(scores), -1), shared]))
        row_mask, row_count = batch.row_mask, scores.shape[1]
        parts = [row_mask, scores, ranks, _normalize_design(self.spec, batch.design)]
        parts.append(shared[:, None].repeat(row_count, axis=1))
        tokens = np.concatenate(parts, axis=2) * row_mask
        padded: Array = np.pad(tokens, [(0, 0), (0, self.spec.rows - row_count), (0, 0)])
        return _clip_features(padded.reshape(len(padded), -1))

    def _compute_normal_scores(self, values: Array) -> Array:
        """Rank-normalize `values`, as a simulator's own noise may be heavy-tailed or peaked."""
        if "quantiles" not in self.constants:
            return values[..., :0]
        quantiles = self.constants["quantiles"]
        columns = values.reshape(-1, quantiles.shape[1]).T
        ranks = [np.interp(*pair, NORMAL_SCORES) for pair in zip(columns, quantiles.T, strict=True)]
        return np.stack(ranks, axis=1).reshape(values.shape)


def _extract_shared_features(
    spec: SimulatorSpec, batch: ObservationBatch, laplace_features: Array | None
) -> Array:
    """Return the (case, feature) inputs that are common to all rows."""
    parts = [np.empty((len(batch.noise), 0)) if laplace_features is None else laplace_features]
    if isinstance(spec.noise, tuple):
        parts += [
            _rescale_range(np.log(batch.noise), *np.log(spec.noise)),
            np.log(batch.row_counts) - 2,
        ]
    return np.column_stack(parts)


def _normalize_design(spec: SimulatorSpec, design: Array) -> Array:
    return _rescale_range(design, *np.reshape(list(spec.conditions.values()), (-1, 2)).T)


def _rescale_range(values: Array, low: Array, high: Array) -> Array:
    """Map [`low`, `high`] to [−1, 1]."""
    return 2 * (values - low) / (high - low) - 1


def _clip_features(features: Array) -> Array:
    return features.clip(-_MAX_FEATURE, _MAX_FEATURE).astype(np.float32)
