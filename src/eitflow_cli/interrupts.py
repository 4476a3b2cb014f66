"""Defer termination signals, so that they cannot interrupt the writing of a file."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

_SIGNAL_NAMES = {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"}  # no platform has all four

Item = TypeVar("Item")


class InterruptGuard:
    """While entered, a signal sets `was_interrupted`, and raises only in `allow_interrupt`."""

    def __init__(self) -> None:
        self.was_interrupted = False
        self._is_interruptible = False
        self._previous_handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        for number in signal.Signals:
            # A signal that the parent ignores, as `nohup` does SIGHUP, stays ignored.
            if number.name in _SIGNAL_NAMES and signal.getsignal(number) != signal.SIG_IGN:
                self._previous_handlers[number] = signal.signal(number, self._handle_signal)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    @contextmanager
    def allow_interrupt(self) -> Iterator[None]:
        """Raise KeyboardInterrupt for a deferred signal, or for the first one within the block."""
        self._is_interruptible = True
        try:
            if self.was_interrupted:
                raise KeyboardInterrupt
            yield
        finally:
            self._is_interruptible = False

    def iter_until_interrupt(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield `items` until a signal arrives. It can interrupt only the wait for an item."""
        iterator = iter(items)
        while True:
            try:
                with self.allow_interrupt():
                    item = next(iterator)
            except (KeyboardInterrupt, StopIteration):
                return
            except OSError:  # after SIGHUP, a progress bar's cleanup writes to a closed terminal
                if self.was_interrupted:
                    return
                raise
            yield item

    def _handle_signal(self, *arguments: object) -> None:
        self.was_interrupted = True
        if self._is_interruptible:
            self._is_interruptible = False
            raise KeyboardInterrupt
