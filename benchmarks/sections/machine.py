"""The hardware and software on which the figures were measured."""

import platform
import re
import subprocess
from importlib.metadata import packages_distributions, version
from pathlib import Path

from benchmarks.config import BenchmarkConfig
from eitflow.runtime.threads import get_core_count

MODULES = ("onnxruntime", "numpy", "numba", "torch", "sbi", "pyeit")


def measure_section(config: BenchmarkConfig) -> str:
    description = Path("/proc/cpuinfo").read_text()
    processor = re.findall(r"model name\s*: (.*)", description) or [platform.machine()]
    simd_flags = [flag for flag in ("avx512f", "avx2", "asimd") if flag in description.split()]
    redis = re.findall(r"v=(\S+)", subprocess.check_output(["redis-server", "-v"], text=True))[0]
    installed = packages_distributions()
    packages = [f"{name} {version(name)}" for key in MODULES for name in installed.get(key, [])[:1]]
    return (
        f"{get_core_count()} cores of {processor[0]} ({', '.join(simd_flags).upper()}); "
        f"Python {platform.python_version()}, Redis {redis},\n{', '.join(packages)}."
    )
