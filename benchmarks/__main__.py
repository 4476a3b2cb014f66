"""python -m benchmarks [SECTION]... [--model NAME]... [--publish]"""

import time
from collections.abc import Collection
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import report
from benchmarks.config import MODELS, BenchmarkConfig
from benchmarks.sections import SECTIONS, run_section


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=", ".join(SECTIONS))] = None,
    model: Annotated[list[str] | None, typer.Option(help="A model; may be repeated.")] = None,
    effort: Annotated[float, typer.Option(min=0.001, help="Scales the time for each figure.")] = 1,
    out: Annotated[Path, typer.Option(help="The output directory.")] = report.OUTPUT_DIRECTORY,
    publish: Annotated[bool, typer.Option(help="Put the results in docs/benchmarks.md.")] = False,
) -> None:
    """Run the sections, or all of them. Each table is saved as soon as it is measured."""
    if publish and model:
        raise typer.BadParameter("--publish replaces whole tables, so it excludes --model")
    config = BenchmarkConfig(out, _validate_names("model", model, MODELS), effort)
    out.mkdir(parents=True, exist_ok=True)
    for section in _validate_names("section", sections, SECTIONS):
        start = time.perf_counter()
        # One process per section, so that none inherits another's libraries, threads or heap.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            markdown = process.submit(run_section, section, config).result()
        print(f"## {section} ({time.perf_counter() - start:.0f} s)\n\n{markdown}\n", flush=True)
        (out / f"{section}.md").write_text(markdown, "utf-8")
        if publish:
            report.publish_section(section, out)


def _validate_names(
    noun: str, names: list[str] | None, valid_names: Collection[str]
) -> tuple[str, ...]:
    if unknown := set(names or ()) - set(valid_names):
        raise typer.BadParameter(
            f"no {noun} '{unknown.pop()}'; choose from {', '.join(valid_names)}"
        )
    return tuple(names or valid_names)


if __name__ == "__main__":
    typer.run(main)
