"""Independent Metropolis–Hastings (IMH) on proposals that were evaluated in advance."""

import numpy as np

from eitflow.runtime.arrays import Array, Indices


def run_imh(rng: np.random.Generator, log_weights: Array, chain_count: int) -> Indices:
    """Split the proposals over `chain_count` chains; return their (chain, step) proposal indices.

    `log_weights`, (proposal,), is log(posterior density / proposal density). Each chain starts at
    one of its own proposals, sampled by weight, and so needs no burn-in.
    """
    assigned = np.arange(len(log_weights) // chain_count * chain_count).reshape(chain_count, -1)
    initial_steps = (log_weights[assigned] + rng.gumbel(size=assigned.shape)).argmax(axis=1)
    thresholds = log_weights[assigned] + rng.standard_exponential(assigned.shape)
    log_weight_list = log_weights.tolist()
    visited = np.empty_like(assigned)
    for chain, proposals in enumerate(assigned):
        current = proposals[initial_steps[chain]]
        for step, threshold in enumerate(thresholds[chain].tolist()):
            if threshold > log_weight_list[current]:
                current = proposals[step]
            visited[chain, step] = current
    return visited
