"""The classifier two-sample test, as sbibm defines it."""

import numpy as np

from eitflow.runtime.arrays import Array


def compute_c2st(reference: Array, samples: Array) -> float:
    """Return a classifier's five-fold accuracy on `reference` against `samples`; 0.5 is ideal."""
    from sklearn.model_selection import KFold, cross_val_score  # in the benchmarks group
    from sklearn.neural_network import MLPClassifier

    pooled = (np.vstack([reference, samples]) - reference.mean(axis=0)) / reference.std(axis=0)
    labels = np.arange(len(pooled)) < len(reference)
    classifier = MLPClassifier((10 * pooled.shape[1],) * 2, max_iter=10_000, random_state=1)
    folds = KFold(5, shuffle=True, random_state=1)
    return float(cross_val_score(classifier, pooled.astype(np.float32), labels, cv=folds).mean())
