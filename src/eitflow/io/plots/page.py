"""Page layout: text and axes positioned in inches from a figure's top left corner."""

from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from eitflow.io.plots.theme import MUTED_COLOR, TEXT_COLOR
from eitflow.schemas.results import Result

PAGE_WIDTH, LINE_HEIGHT = 10.0, 0.16
MAX_TITLE_LENGTH = 44


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    page_width, page_height = figure.get_size_inches()
    bottom = 1 - (top + height) / page_height
    return figure.add_axes((left / page_width, bottom, width / page_width, height / page_height))


def add_text(
    figure: Figure, left: float, top: float, text: str, color: str = TEXT_COLOR, **style: Any
) -> Text:
    page_width, page_height = figure.get_size_inches()
    x, y = left / page_width, 1 - top / page_height
    # A file name may contain a $, which must not start a formula.
    return figure.text(x, y, text, color=color, va="top", parse_math=False, **style)


def add_heading(figure: Figure, result: Result, title: str) -> None:
    short_title = title if len(title) <= MAX_TITLE_LENGTH else f"…{title[-MAX_TITLE_LENGTH:]}"
    heading = "  ·  ".join(filter(None, [short_title, result.model.name]))
    add_text(figure, 0.3, 0.17, heading, size=12, weight="bold")


def add_reference_label(figure: Figure, label: str) -> Text:
    return add_text(figure, PAGE_WIDTH - 0.3, 0.05, label, MUTED_COLOR, ha="right", size=7)


def wrap_warnings(messages: list[str], width: int = 150) -> list[str]:
    """Return the lines of `messages`, each with a bullet and wrapped to `width` characters."""
    return [
        line
        for message in messages
        for line in fill(message, width, initial_indent="▲ ", subsequent_indent=" " * 4).split("\n")
    ]
