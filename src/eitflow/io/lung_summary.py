"""A lung analysis in words and tables, for the terminal and the report."""

from collections.abc import Iterator

from eitflow.schemas.lung_results import LungResult, Step
from eitflow.schemas.results import Interval

_COLUMNS = {
    "eeli": ("EELI", "z.3f"),
    "tidal_change": ("tidal change", ".4f"),
    "global_inhomogeneity": ("GI index", ".2f"),
    "share_right": ("right lung", ".0%"),
    "ventilation_delay_sd": ("delay sd", ".0%"),
    "silent_spaces": ("silent spaces", ".0%"),
    "pendelluft": ("pendelluft", ".0%"),
    "collapse": ("collapse", ".0%"),
    "overdistension": ("overdistension", ".0%"),
}
"""Each figure's heading and format."""
_COLUMNS_PER_TABLE = 3


def iter_overview_rows(result: LungResult) -> Iterator[tuple[str, str]]:
    """Yield (label, text) for the figures of the whole recording."""
    yield "model", f"{result.model.name} ({result.model.hash}), reference {result.reference_id}"
    if (positions := result.layout.positions) is not None:
        x, y = positions.T
        sternum, left = y.argmax() + 1, x.argmax() + 1
        yield "belt", f"electrode {sternum} on the sternum and {left} on the subject's left"
    rate = f", {result.breathing_rate:.1f} a minute" if result.breathing_rate else ""
    yield "breaths", f"{len(result.breaths)} in {len(result.impedance)} frames{rate}"
    yield "heart", f"{result.heart_rate:.0f} a minute" if result.heart_rate else "not found"
    if result.apneas:
        longest = max(result.apneas, key=lambda apnea: apnea.seconds)
        where = f"in {longest.phase}, from frame {longest.start}"
        yield "apneas", f"{len(result.apneas)}; the longest lasts {longest.seconds:.0f} s {where}"
    if result.crossing_peep:
        yield "crossing", f"collapse equals overdistension at PEEP {result.crossing_peep:.1f}"


def format_step_tables(result: LungResult) -> str:
    """Return the steps' figures as narrow tables. A * marks a change from the previous step."""
    names = [n for n in _COLUMNS if any(step.get_intervals().get(n) for step in result.steps)]
    groups = (names[i : i + _COLUMNS_PER_TABLE] for i in range(0, len(names), _COLUMNS_PER_TABLE))
    tables = [_format_table(result, group) for group in groups]
    note = ["* differs from the previous step"] if tables and result.differences else []
    return "\n\n".join(tables + note)


def _format_table(result: LungResult, names: list[str]) -> str:
    rows = [["step", "frames", "PEEP", *(_COLUMNS[name][0] for name in names)]]
    for index, step in enumerate(result.steps):
        changes = result.differences[index - 1].get_intervals() if index else {}
        peep = "-" if step.peep is None else f"{step.peep:g}"
        cells = (_format_cell(step, name, changes.get(name)) for name in names)
        rows.append([str(index), f"{step.start}:{step.end}", peep, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _format_cell(step: Step, name: str, change: Interval | None) -> str:
    if (interval := step.get_intervals().get(name)) is None:
        return "-"
    return format(interval, _COLUMNS[name][1]) + (
        "*" if change and change.low * change.high > 0 else ""
    )
