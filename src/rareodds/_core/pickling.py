"""What a pickle holds of a value."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


def fields_alone(value: Any) -> dict[str, Any]:
    """A dataclass without what it has cached. Serves as ``__getstate__``."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


class Deferred(Generic[Value]):
    """A value that is worked out on first use. A pickle holds it, and not what it is made from."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make

    def get(self) -> Value:
        """The value."""
        value = self._make()
        self._make = lambda: value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return known, (self.get(),)


def known(value: Value) -> Deferred[Value]:
    """A value that needs no working out."""
    return Deferred(lambda: value)
