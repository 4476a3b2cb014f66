"""Numba decorators with the options that all inner loops share."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Allow reordering of sums, so that they vectorize, but preserve NaN and infinity.
_FAST_MATH_FLAGS = {"reassoc", "contract", "arcp", "nsz"}
_njit = partial(
    numba.njit, nogil=True, error_model="numpy", fastmath=_FAST_MATH_FLAGS, no_cfunc_wrapper=True
)


def jit_compile(function: Function) -> Function:
    """Compile `function` on its first call and cache it on disk. Calls release the GIL."""
    return _compile_function(function)


def jit_helper(function: Function) -> Function:
    """Compile `function` for compiled callers only, which takes less time than `jit_compile`.

    Its sums keep their order, so it gives the same result on scalars and on SIMD vectors.
    """
    return cast(Function, _njit(no_cpython_wrapper=True, fastmath={"contract"})(function))


def jit_inline(function: Function) -> Function:
    """Inline `function` into compiled callers, where a call would prevent loop vectorization."""
    return _compile_function(function, inline="always")


def jit_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for compiled callers. `definition` returns its signature and IR emitter."""
    return cast(Callable[..., Any], intrinsic(definition))


def _compile_function(function: Function, **options: str) -> Function:
    try:
        return cast(Function, _njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the installation nor the home directory is writable.
        _warn_about_missing_cache()
        return cast(Function, _njit(**options)(function))


@cache
def _warn_about_missing_cache() -> None:
    logging.getLogger("eitflow").warning(
        "compiled code cannot be cached, so every start is slow; "
        "set NUMBA_CACHE_DIR to a writable directory"
    )


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Logs each of the package's modules once, if the cache lacks one of its functions."""

    def on_start(self, compilation: Any) -> None:
        module_name = compilation.data["dispatcher"].py_func.__module__ or ""
        if module_name.startswith("eitflow"):
            _log_compilation(module_name)

    def on_end(self, compilation: Any) -> None:
        pass


@cache
def _log_compilation(module_name: str) -> None:
    logging.getLogger(__name__).info("compiling %s", module_name)


event.register("numba:compile", _CompilationListener())
