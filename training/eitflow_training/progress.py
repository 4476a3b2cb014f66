"""Progress bars, written to standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import rich.progress
from rich.console import Console

Item = TypeVar("Item")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def track_progress(
    items: Iterable[Item], label: str, total: int, completed: int = 0
) -> Iterator[Item]:
    """Yield `items` while a progress bar advances from `completed` to `total`."""
    yield from rich.progress.track(items, f"{label:<9}", total, completed, console=console)
