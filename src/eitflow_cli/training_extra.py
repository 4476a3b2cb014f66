"""The check for the optional dependencies of the commands that need torch."""

from collections.abc import Iterator
from contextlib import contextmanager

from eitflow import EitflowError


@contextmanager
def require_training_extra() -> Iterator[None]:
    """Turn a failed import in the block into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EitflowError(
            f"{error.name} is not installed: install eitflow with the [train] extra"
        ) from None
