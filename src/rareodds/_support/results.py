"""What every result shares."""

import math
from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any

import numpy as np

from rareodds._support.errors import python_value
from rareodds._support.pickling import Picklable


def hidden_field(default: Any = None) -> Any:
    """Declare a field of bulk data, which stays out of ``to_dict``, ``repr`` and ``==``."""
    return field(default=default, repr=False, compare=False, metadata={"unlisted": True})


class Result(Picklable):
    """A frozen dataclass that converts to plain JSON values."""

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, with None for a number that is not defined."""
        # Only `hidden_field` gives a field metadata.
        return {
            declared.name: to_json_values(getattr(self, declared.name))
            for declared in fields(self)  # type: ignore[arg-type]
            if not declared.metadata
        }


def to_json_values(value: Any) -> Any:
    """Convert a value to what strict JSON can hold. NaN and infinity become None."""
    value = python_value(value)
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): to_json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [to_json_values(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return str(value)


def figure_text(value: float, format_spec: str) -> str:
    """Write a figure for a ``repr``, or "n/a" if it is not defined."""
    return "n/a" if math.isnan(value) else format(value, format_spec)


def text_table(header: list[str], rows: list[list[str]]) -> str:
    """Line up cells for a ``repr``: the first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = []
    for name, *cells in (header, *rows):
        aligned = [cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True)]
        lines.append("  ".join([name.ljust(widths[0]), *aligned]))
    return "\n".join(lines)
