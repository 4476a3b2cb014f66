"""python -m benchmarks.revision REVISION [--model NAME]... [--rounds N]"""

import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.config import MODELS
from benchmarks.report import OUTPUT_DIRECTORY, ROOT, Cell, format_table
from testing.workloads import MODEL_KINDS, get_workload

TIMER_PATH = Path(__file__).with_name("timer.py")
PACKAGE_DIRECTORIES = ("src", "models")


def main(
    revision: Annotated[str, typer.Argument(help="A commit or a tag, from release 0.2 on.")],
    model: Annotated[list[str] | None, typer.Option(help="A model; may be repeated.")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Alternations for each model.")] = 15,
) -> None:
    """Print the milliseconds for one result with 1,000 samples and images, before and now."""
    trees = extract_revision(revision), ROOT
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with start_timer(trees[0]) as before, start_timer(trees[1]) as now:
        rows = [compare_model(name, (before, now), rounds) for name in model or MODELS]
    print(format_table(["Model", f"ms at {revision}", "ms now", "Times faster"], rows))


def extract_revision(revision: str) -> Path:
    """Return a directory with the packages of `revision`, which keeps its compiled code."""
    command = ["git", "rev-parse", "--verify", f"{revision}^{{commit}}"]
    directory = OUTPUT_DIRECTORY / subprocess.check_output(command, cwd=ROOT, text=True).strip()
    if not directory.exists():
        OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
        archive = directory.with_suffix(".zip")
        command = ["git", "archive", f"--output={archive}", revision, *PACKAGE_DIRECTORIES]
        subprocess.run(command, cwd=ROOT, check=True)
        shutil.unpack_archive(archive, directory)
        archive.unlink()
    return directory


def start_timer(tree: Path) -> subprocess.Popen[str]:
    path = os.pathsep.join(str(tree / name) for name in PACKAGE_DIRECTORIES)
    return subprocess.Popen(
        [sys.executable, TIMER_PATH],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
    )


def compare_model(name: str, timers: tuple[subprocess.Popen[str], ...], rounds: int) -> list[Cell]:
    """Return the median times, and the median ratio of the two within a round."""
    request = json.dumps([name, "" if MODEL_KINDS[name] == "simulator" else save_workload(name)])
    times = [[request_time(timer, request) for timer in timers] for _ in range(rounds)]
    before, now = zip(*times, strict=True)
    if None in before:
        return [f"`{name}`", None, statistics.median(now), None]
    ratio = statistics.median(np.divide(before, now))
    return [f"`{name}`", statistics.median(before), statistics.median(now), f"{ratio:.2f}"]


def save_workload(name: str) -> str:
    workload, path = get_workload(name), OUTPUT_DIRECTORY / f"{name}.npz"
    np.savez(path, frames=workload.frames, **workload.options)
    return str(path)


def request_time(timer: subprocess.Popen[str], request: str) -> float | None:
    print(request, file=timer.stdin, flush=True)
    return json.loads(timer.stdout.readline())


if __name__ == "__main__":
    typer.run(main)
