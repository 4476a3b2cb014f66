"""Each reader's speed on one core, and its peak memory at two lengths.

Usage: python -m benchmarks.readers
"""

import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

import eitflow
from testing import device_files as files

FRAME_COUNTS = (500, 5000)


def format_table(values: np.ndarray, **options: str) -> bytes:
    np.savetxt(buffer := io.BytesIO(), values, **{"fmt": "%.6f", "delimiter": ","} | options)
    return buffer.getvalue()


def format_dated_table(frames: np.ndarray) -> bytes:
    lines = format_table(frames, delimiter=";").replace(b".", b",").splitlines()
    return b"\n".join(
        b"14.02.2025 10:%02d:%02d;%s" % (*divmod(index % 3600, 60), line)
        for index, line in enumerate(lines)
    )


def format_serial_log(frames: np.ndarray) -> bytes:
    return b"\n".join(b"magnitudes: " + line for line in format_table(frames).splitlines())


ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    "draeger.eit": files.encode_draeger,
    "swisstom.eit": lambda frames: files.encode_swisstom(np.tile(frames, 5)[:, :1024]),
    "lq4.eit": lambda frames: files.encode_lq4(np.tile(frames, 5)[:, :1024]),
    "carefusion.eit": files.encode_carefusion,
    "goe.get": files.encode_goe,
    "sheffield.raw": lambda frames: frames[:, :104].astype("<f4").tobytes(),
    "rows.csv": format_table,
    "dates-and-decimal-commas.csv": format_dated_table,
    "lists.txt": lambda frames: "\n".join(map(str, frames.round(6).tolist())).encode(),
    "blocks.txt": lambda frames: format_table(frames.reshape(-1, 13), delimiter=" "),
    "openeit.txt": format_serial_log,
}


def measure_seconds(path: Path) -> float:
    """Return the CPU time to open `path` and iterate over its frames."""
    start = time.process_time()
    if any(frame.fault for frame in eitflow.read(path)):
        raise RuntimeError(f"{path.name} has a faulty frame")
    return time.process_time() - start


def measure_peak_bytes(path: Path) -> int:
    tracemalloc.start()
    measure_seconds(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes


def main() -> None:
    frames = np.random.default_rng(0).uniform(0.001, 0.01, (max(FRAME_COUNTS), 208))
    print(f"| File | Frames/s | MB/s | Peak MB at {FRAME_COUNTS} frames |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, encode in ENCODERS.items():
            path, peaks = Path(directory) / name, []
            for frame_count in FRAME_COUNTS:
                size = path.write_bytes(encode(frames[:frame_count]))
                seconds = measure_seconds(path)
                peaks.append(f"{measure_peak_bytes(path) / 1e6:.1f}")
            speeds = f"{len(frames) / seconds:,.0f} | {size / seconds / 1e6:.0f}"
            print(f"| {name} | {speeds} | {', '.join(peaks)} |")


if __name__ == "__main__":
    main()
