"""Markdown tables of results, and their publication in docs/benchmarks.md."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE_PATH = ROOT / "docs/benchmarks.md"
OUTPUT_DIRECTORY = ROOT / "runs/benchmarks"
PLOT_FILENAME = "accuracy-against-time.png"

Cell = str | float | None


def format_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    lines = [header, ["---"] * len(header), *([format_cell(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_cell(cell: Cell) -> str:
    """Format a number with two or three significant digits, and None as an empty cell."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    rounded = float(f"{cell:.3g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{cell:.1f}" if cell >= 1 else f"{cell:#.2g}"


def publish_section(section: str, results_directory: Path, page: Path = PAGE_PATH) -> None:
    """Copy the saved results of `section` between its marker comments in the file `page`."""
    start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
    before, rest = page.read_text("utf-8").split(start)
    markdown = (results_directory / f"{section}.md").read_text("utf-8")
    page.write_text(f"{before}{start}\n\n{markdown}\n\n{rest[rest.index(end) :]}", "utf-8")
    if section == "peers":
        shutil.copy(results_directory / PLOT_FILENAME, page.parent / "images")
