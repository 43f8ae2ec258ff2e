"""Making words agree with a number."""

from string import Formatter
from typing import Any


class _AgreeingFormatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> Any:
        if "|" not in format_spec:
            return super().format_field(value, format_spec)
        singular, plural = format_spec.split("|")
        return singular if value == 1 else plural


def fill_in(template: str, **values: Any) -> str:
    """Fill in a format string, in which ``{rows:row has|rows have}`` agrees with `rows`."""
    return _AgreeingFormatter().format(template, **values)
