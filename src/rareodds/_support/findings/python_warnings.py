"""Raising every finding of the severity "warning" as a Python warning too, once."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from rareodds._support.findings.finding import Finding, FindingWarning

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# Counted from `warn_of`, the first frame is its own, the second the public function's, and the
# third the user's.
_USERS_FRAME = 3

_caller_reports_findings = ContextVar("caller_reports_findings", default=False)


@contextmanager
def without_python_warnings() -> Iterator[None]:
    """Raise no warnings for findings, because the caller passes those on in its own way."""
    token = _caller_reports_findings.set(True)
    try:
        yield
    finally:
        _caller_reports_findings.reset(token)


def warn_of(findings: Iterable[Finding]) -> None:
    """Raise the warnings among these findings.

    Call it directly from a public function, so that each warning points at the user's line.
    """
    if _caller_reports_findings.get():
        return
    for finding in dict.fromkeys(findings):
        if finding.severity == "warning":
            warnings.warn(FindingWarning(finding), stacklevel=_USERS_FRAME)


def warns_of_findings(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a public function raise the warnings among the `findings` of its result."""

    @wraps(function)
    def with_warnings(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        # It may call other public functions, whose findings it then takes into its own.
        with without_python_warnings():
            result: Any = function(*args, **kwargs)
        warn_of(result.findings)
        returned: Returned = result
        return returned

    return with_warnings
