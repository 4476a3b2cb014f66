"""One module per section of docs/benchmarks.md; its `measure_section` returns the Markdown."""

from importlib import import_module

from benchmarks.config import BenchmarkConfig

SECTIONS = (
    "machine",
    "peers",
    "baselines",
    "solver",
    "sizes",
    "interfaces",
    "streams",
    "command",
    "growth",
    "transport",
    "scale",
)


def run_section(section: str, config: BenchmarkConfig) -> str:
    markdown: str = import_module(f"benchmarks.sections.{section}").measure_section(config)
    return markdown
