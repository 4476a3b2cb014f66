"""Strict parsing of user input, with errors that name the invalid field."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from eitflow.runtime.errors import InputError

MAX_REPORTED_ERRORS = 3


class StrictModel(BaseModel):
    """An immutable model that rejects unknown keys, NaN and infinity."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Show a field with `repr=False` too, unless it has its default.

        Caches are keyed by the repr of a spec, so a field that is added must not change it.
        """
        yield from super().__repr_args__()
        for name, field in type(self).model_fields.items():
            if not field.repr and getattr(self, name) != field.default:
                yield name, getattr(self, name)


ModelT = TypeVar("ModelT", bound=BaseModel)


def parse_model(model_class: type[ModelT], data: Any) -> ModelT:
    """Validate `data` as `model_class`. Raise an InputError that names the invalid keys."""
    if isinstance(data, dict):
        data = {key: v.item() if isinstance(v, np.generic) else v for key, v in data.items()}
    try:
        return model_class.model_validate(data)
    except ValidationError as exception:
        errors = exception.errors(include_input=False, include_url=False)[:MAX_REPORTED_ERRORS]
        raise InputError("; ".join(_format_error(error, data) for error in errors)) from None


def _format_error(error: Any, data: Any) -> str:
    key = ".".join(str(part)[:64] for part in _iter_key_path(error, data))
    if error["type"] == "extra_forbidden":
        return f"unknown field '{key}': remove it or correct its spelling"
    reason = error["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason


def _iter_key_path(error: Any, data: Any) -> Iterator[str | int]:
    """Yield the keys of `data` that lead to `error`, without the union tags that pydantic adds."""
    for depth, part in enumerate(error["loc"], start=1):
        is_key = isinstance(data, dict) and part in data
        is_index = isinstance(part, int) and isinstance(data, list | tuple) and part < len(data)
        if is_key or is_index:
            data = data[part]
            yield part
        elif error["type"] == "missing" and depth == len(error["loc"]):
            yield part
