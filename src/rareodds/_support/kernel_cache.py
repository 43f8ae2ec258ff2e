"""Using Numba's cache where it works, and doing without it where it doesn't."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

Function = Callable[..., Any]


def cached(compiler: Function) -> Callable[[Function], Function]:
    """Return a decorator that compiles with ``compiler(function, cache=...)``.

    Numba reads and writes its cache during a call, and lets any failure stop that call. Here a
    damaged cache is written anew, and one that can't be written is left out.
    """

    def decorate(function: Function) -> Function:
        try:
            kernel = compiler(function, cache=True)
        except RuntimeError:
            # No folder can be written to, so each process compiles for itself.
            kernel = compiler(function, cache=False)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal kernel
            try:
                return kernel(*arguments)
            except Exception:
                # Unpickling a damaged file may raise anything. A fault of the kernel's own is
                # raised again below.
                kernel, result = _call_afresh(compiler, function, arguments)
                return result

        return call

    return decorate


def _call_afresh(
    compiler: Function, function: Function, arguments: tuple[Any, ...]
) -> tuple[Function, Any]:
    """Compile without reading the cache, and return the new kernel and its result."""
    with suppress(OSError, RuntimeError):
        kernel = compiler(function, cache=True)
        # It has compiled nothing yet, so this only empties its part of the cache.
        kernel.recompile()
        return kernel, kernel(*arguments)
    kernel = compiler(function, cache=False)
    return kernel, kernel(*arguments)
