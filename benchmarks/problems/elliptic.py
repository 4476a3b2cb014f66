"""Compare `elliptic` with quadrature: acceptance, TV and KL bounds, and a tail observation."""

import numpy as np

import eitflow
from eitflow.inference.importance import ImportanceWeights
from eitflow_training.tasks.problem.scoring import iter_test_cases
from testing.problems.elliptic import (
    TAIL_OBSERVATION,
    compute_distances,
    compute_moments,
    compute_quadrature_moments,
)


def main(observations: int = 20, proposals: int = 10_000) -> None:
    model, rng = eitflow.load("elliptic"), np.random.default_rng(1)
    acceptances, bracketed = [], []
    for _, request in iter_test_cases(model.problem, observations, rng):
        target = model.create_target(**request)
        weights = ImportanceWeights(target.sample_with_log_weights(rng, proposals)[1])
        tv, kl = compute_distances(target)
        (tv_low, tv_high), (kl_low, kl_high) = weights.tv_bounds, weights.kl_bounds
        acceptances.append(weights.acceptance)
        bracketed.append([tv_low <= tv <= tv_high, kl_low <= kl <= kl_high])
        print(
            f"acceptance {weights.acceptance:.1%}   TV {tv_low:.4f} ≤ {tv:.4f} ≤ {tv_high:.4f}"
            f"   KL {kl_low:.5f} ≤ {kl:.5f} ≤ {kl_high:.5f}"
        )
    print(f"acceptance: mean {np.mean(acceptances):.1%}, minimum {min(acceptances):.1%}")
    print("bracketed: TV {}, KL {}, of {}".format(*np.sum(bracketed, axis=0), observations))
    print("the tail observation's means, sds and correlation:")
    print("  quadrature", compute_quadrature_moments(model, TAIL_OBSERVATION).round(4))
    for label, solve in (("flow", model.posterior), ("refined", model.refine)):
        samples = solve(TAIL_OBSERVATION, samples=10_000).samples
        print(f"  {label:<10}", compute_moments(samples).round(4))
