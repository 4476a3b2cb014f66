"""Generate a subcommand's options from the fields of a settings class."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any, TypeVar

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from eitflow.runtime.validation import parse_model

SettingsT = TypeVar("SettingsT", bound=BaseModel)


def with_settings_options(
    settings_class: type[SettingsT],
) -> Callable[[Callable[[SettingsT], None]], Callable[..., None]]:
    """Replace a command's only parameter with an option for each field of `settings_class`.

    The field `max_backlog` becomes `--max-backlog` and the variable EITFLOW_MAX_BACKLOG.
    """

    def decorator(command: Callable[[SettingsT], None]) -> Callable[..., None]:
        def wrapper(**options: Any) -> None:
            command(parse_model(settings_class, options))

        fields = settings_class.model_fields
        vars(wrapper)["__signature__"] = Signature(
            [_to_parameter(*item) for item in fields.items()]
        )
        wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
        return wrapper

    return decorator


def _to_parameter(name: str, field: FieldInfo) -> Parameter:
    option = typer.Option(help=field.description, envvar=f"EITFLOW_{name.upper()}")
    annotation = Annotated[field.annotation, option]  # type: ignore[name-defined]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
