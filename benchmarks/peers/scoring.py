"""A method's time and accuracy on the benchmark's `star` frames."""

import time
from typing import NamedTuple

import numpy as np

from benchmarks.peers.method import Method
from eitflow.eit.imaging.grid import get_disk_mask
from eitflow.runtime.threads import limit_blas_threads
from eitflow_training.tasks.absolute.scoring import compute_rmse
from testing.reference_posteriors import load_reference_data

DISK_MASK = get_disk_mask(64)


class MethodScore(NamedTuple):
    method: Method
    milliseconds: float
    reference_rmse: float
    correlation: float
    sd_ratio: float | None
    truth_rmse: float


def score_method(method: Method, seconds: float) -> MethodScore:
    """Reconstruct all frames repeatedly for `seconds`, and score the last timed images."""
    frames, times = load_reference_data("star"), []
    with limit_blas_threads():
        method.reconstruct(frames["voltages"][0])
        while not times or sum(times) < seconds:
            estimates = []
            for voltages in frames["voltages"]:
                start = time.perf_counter()
                estimates.append(method.reconstruct(voltages))
                times.append(time.perf_counter() - start)
    means, sds = map(np.array, zip(*estimates, strict=True))
    pairs = zip(means[:, DISK_MASK], frames["mean"][:, DISK_MASK], strict=True)
    return MethodScore(
        method,
        milliseconds=1e3 * float(np.median(times)),
        reference_rmse=compute_rmse(means, frames["mean"]),
        correlation=float(np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs])),
        sd_ratio=sds[:, DISK_MASK].mean() / frames["sd"][:, DISK_MASK].mean()
        if sds.ndim > 1
        else None,
        truth_rmse=compute_rmse(means, frames["truth"]),
    )
