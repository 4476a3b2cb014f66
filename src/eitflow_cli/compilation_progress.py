"""Shows that numba is compiling, which delays the first run after an install."""

import logging

import typer


class _ProgressHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._has_started = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self._has_started:
            typer.echo("Compiling for this CPU. Later runs start without this step.", err=True)
            self._has_started = True
        typer.echo(f"  {record.getMessage()}", err=True)


def show_compilation_progress() -> None:
    """Print the core's compilation messages to stderr, instead of passing them to a log."""
    logger = logging.getLogger("eitflow.runtime.jit")
    logger.handlers, logger.propagate = [_ProgressHandler()], False
    logger.setLevel(logging.INFO)
