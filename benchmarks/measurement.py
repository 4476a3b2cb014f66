"""Time and memory of function calls and commands. Measuring memory needs Linux and glibc."""

import ctypes
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

MIN_CALL_COUNT = 3

# A child's peak memory starts at its parent's, so a small intermediate process launches it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure_median_ms(
    function: Callable[[Item], object], inputs: Iterable[Item], seconds: float
) -> float:
    """Time `function` on `inputs` in rotation for `seconds`, after one warm-up call."""
    items = itertools.cycle(inputs)
    function(next(items))
    times: list[float] = []
    while sum(times) < seconds or len(times) < MIN_CALL_COUNT:
        item, start = next(items), time.perf_counter()
        function(item)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def measure_working_megabytes(function: Callable[[Item], object], item: Item) -> float:
    """Return the peak rise in resident memory during `function(item)`, after trimming the heap."""
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    before = _read_status_megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    function(item)
    return _read_status_megabytes("VmHWM") - before


def measure_busy_cores(seconds: float) -> float:
    """Return the mean number of busy cores on this machine over the next `seconds`."""
    before = _read_busy_ticks()
    time.sleep(seconds)
    return (_read_busy_ticks() - before) / os.sysconf("SC_CLK_TCK") / seconds


def read_cpu_seconds(pid: int) -> float:
    """Return the CPU time of process `pid` so far, with that of its finished children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure_command(command: Iterable[object], directory: Path) -> Cost:
    """Run `command` in `directory`, and return its wall time and peak memory."""
    launcher = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    return Cost(*map(float, subprocess.check_output(launcher, cwd=directory).split()))


def _read_busy_ticks() -> int:
    _, user, nice, system, *_ = Path("/proc/stat").read_text().split()
    return int(user) + int(nice) + int(system)


def _read_status_megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024
