"""What every result shares, and the finding."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from rareodds._core.errors import plain


def unlisted(default: Any = None) -> Any:
    """Declare a field of bulk data, which stays out of ``to_dict``, ``repr`` and ``==``."""
    return field(default=default, repr=False, compare=False, metadata={"unlisted": True})


class Result:
    """A frozen dataclass that converts to plain JSON values."""

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, with None for a number that is not defined."""
        own = fields(self)  # type: ignore[arg-type]
        return {f.name: to_plain(getattr(self, f.name)) for f in own if not f.metadata}


def to_plain(value: Any) -> Any:
    """Convert to what strict JSON can hold."""
    value = plain(value)
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [to_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


@dataclass(frozen=True)
class Finding(Result):
    """Something that the user should know about a result, and what to do about it."""

    code: str
    severity: Literal["info", "warning"]
    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.severity} [{self.code}] {self.message} {self.remedy}"


def text_table(header: list[str], rows: list[list[str]]) -> str:
    """Line up cells for a ``repr``."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])])
        for line in (header, *rows)
    )
