"""Times whichever `eitflow` is on the path, using only the API that every release documents.

Each input line is a model's name and the path of its frames. The reply is the median CPU time of
one result in milliseconds, or null if this release lacks the model.
"""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import count, islice

import numpy as np

import eitflow

RESULT_COUNT = 12
WARM_UP_COUNT = 2

load_model = cache(eitflow.load)


def iter_results(name: str, path: str) -> Iterator[object]:
    model = load_model(name, engine="cpu")
    if not path:
        return (model.posterior(**model.example) for _ in count())
    with np.load(path) as workload:
        options = {key: workload[key].tolist() for key in workload.files if key != "frames"}
        indices = np.linspace(0, len(workload["frames"]) - 1, WARM_UP_COUNT + RESULT_COUNT)
        return model.results(workload["frames"][indices.astype(int)], **options)


def measure_median_ms(name: str, path: str) -> float | None:
    try:
        results = iter_results(name, path)
    except eitflow.NotFoundError:
        return None
    times = [time.process_time() for _ in islice(results, WARM_UP_COUNT + RESULT_COUNT)]
    return 1e3 * statistics.median(np.diff(times[WARM_UP_COUNT - 1 :]))


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(measure_median_ms(*json.loads(line))), flush=True)
