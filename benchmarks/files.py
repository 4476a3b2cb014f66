"""The read rate of each format, and the memory of `eitflow image` against a recording's length.

Run: python benchmarks/files.py [FRAMES]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import eitflow

SHORT_FRAME_COUNT = 1000
# Small results, so that a long run takes a minute or two and file reading is a visible part of it.
IMAGE_OPTIONS = "--model star --samples 16 --grid 16 --out a.npz --out a.csv --out a.png"
FRAMES = np.load(Path(__file__).parents[1] / "tests/data/benchmark/star.npz")["voltages"]


def write_recording(path: Path, length: int) -> Path:
    """Write `length` frames as a stream, because a child's peak memory starts at its parent's."""
    if path.suffix == ".npy":
        np.save(path, np.broadcast_to(FRAMES[0], (length, FRAMES.shape[1])))
        return path
    if path.suffix == ".get":
        rows = [np.resize(np.abs(frame), 256).astype("<f4").tobytes() for frame in FRAMES]
    else:
        rows = [(",".join(f"{value:.6f}" for value in frame) + "\n").encode() for frame in FRAMES]
    with path.open("wb") as file:
        file.writelines(rows[index % len(rows)] for index in range(length))
    return path


def measure_read_rate(path: Path) -> float:
    start = time.perf_counter()
    return sum(1 for _ in eitflow.read(path)) / (time.perf_counter() - start)


def measure_imaging(path: Path) -> str:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("eitflow"), "image", path, *IMAGE_OPTIONS.split()]
    process = subprocess.Popen(command, cwd=path.parent, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("eitflow image failed")
    return f"{time.perf_counter() - start:.1f} s, peak memory {usage.ru_maxrss / 1024:.0f} MB"


def main(length: int = 100_000) -> None:
    with TemporaryDirectory() as directory:
        for suffix in (".csv", ".get", ".npy"):
            path = write_recording(Path(directory, f"frames{suffix}"), length // 10)
            print(f"read {suffix}: {measure_read_rate(path):,.0f} frames/s")
        for frame_count in (SHORT_FRAME_COUNT, length):
            path = write_recording(Path(directory, "frames.csv"), frame_count)
            print(f"image {frame_count:,} frames: {measure_imaging(path)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
