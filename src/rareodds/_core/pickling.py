"""Pickling a dataclass without what it has cached."""

from dataclasses import fields
from typing import Any


def fields_alone(value: Any) -> dict[str, Any]:
    """Serves as ``__getstate__``."""
    return {field.name: getattr(value, field.name) for field in fields(value)}
