"""The entry point. A subcommand's module is imported only when that subcommand runs."""

import atexit
import gc
import re
import sys
from collections.abc import Container
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from eitflow import EitflowError
from eitflow_cli.compilation_progress import show_compilation_progress

COMMANDS = (
    "demo",
    "image",
    "analyze",
    "serve",
    "worker",
    "replay",
    "models",
    "train",
    "export",
    "calibrate",
    "evaluate",
    "sample-data",
)
_COMMANDS_WITH_JSON_LOGS = ("serve", "worker")


def replace_parameters_with_flags(message: str, flags: Container[str]) -> str:
    """Rewrite each backticked parameter in `message`, such as `rig`, that is one of `flags`."""

    def replace_match(match: re.Match[str]) -> str:
        flag = f"--{match[1].replace('_', '-')}"
        return flag if flag in flags else match[0]

    return re.sub(r"`(\w+)`", replace_match, message)


class Subcommand(TyperCommand):
    """Shows compilation progress, and words the library's errors in terms of its own flags."""

    def invoke(self, ctx: Any) -> Any:
        if self.name not in _COMMANDS_WITH_JSON_LOGS:
            show_compilation_progress()
        try:
            return super().invoke(ctx)
        except EitflowError as error:
            flags = {flag for parameter in self.params for flag in parameter.opts}
            error.args = (replace_parameters_with_flags(str(error), flags),)
            raise


class LazyGroup(TyperGroup):
    """Subcommand NAME is the function `main` of the module `eitflow_cli.NAME`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"eitflow_cli.{cmd_name.replace('-', '_')}")
        subcommand_app = typer.Typer(add_completion=False)
        subcommand_app.command(cmd_name, cls=Subcommand)(module.main)
        return typer.main.get_command(subcommand_app)


app = typer.Typer(
    cls=LazyGroup, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


@app.callback(invoke_without_command=True)
def handle_global_options(
    show_version: bool = typer.Option(False, "--version", help="Print the version."),
) -> None:
    """Real-time Bayesian imaging for electrical impedance tomography."""
    if show_version:
        typer.echo(version("eitflow"))


def main() -> None:
    atexit.register(gc.freeze)  # a final collection of numba's objects would only delay the exit
    if isinstance(sys.stdout, TextIOWrapper):  # On Windows a pipe's encoding may lack a character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(windows_expand_args=False)  # The readers expand patterns themselves.
    except (EitflowError, OSError) as error:
        sys.exit(f"error: {error}")
