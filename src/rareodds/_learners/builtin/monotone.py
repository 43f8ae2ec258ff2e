"""Monotone constraints, as users give them."""

from typing import Any

import numpy as np

from rareodds._features.schema import Schema
from rareodds._support.errors import InputError, python_value, unknown_column


def read_directions(constraints: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """Check ``monotonic_cst``, and return the constrained columns, each with 1 or -1.

    `columns` are all of X's columns, of which the schema may read only some.
    """
    if constraints is None:
        return {}
    kinds = {feature.name: feature.kind for feature in schema.features}
    directions = {}
    for key, direction in _by_column(constraints, columns).items():
        name = str(key)
        if name not in columns:
            raise unknown_column(name, columns, "X, and monotonic_cst names it")
        if direction not in (1, 0, -1):
            raise InputError(
                f"monotonic_cst gives {name!r} the direction {python_value(direction)!r}.",
                "Give 1 for a score that rises with it, -1 for one that falls, or 0.",
            )
        if direction != 0:
            _require_number(name, kinds.get(name))
            directions[name] = int(direction)
    return directions


def _by_column(constraints: Any, columns: list[str]) -> Any:
    """Return the constraints as something with ``items``, by the columns' names."""
    # A pandas Series goes by its index, as a dict does.
    if hasattr(constraints, "items"):
        return constraints
    if np.ndim(constraints) != 1 or len(constraints) != len(columns):
        raise InputError(
            f"monotonic_cst can't be {constraints!r} for {len(columns)} columns.",
            "Give a dict by column name, or a list with 1, 0 or -1 for each column.",
        )
    return dict(zip(columns, constraints, strict=True))


def _require_number(name: str, kind: str | None) -> None:
    """Refuse a constraint on a column unless it is a feature that holds numbers."""
    if kind == "number":
        return
    if kind == "category":
        problem = "holds categories"
    elif kind == "datetime":
        problem = "holds dates"
    else:
        problem = "is no feature"
    raise InputError(
        f"Column {name!r} {problem}, so the score can't be made to rise or fall with it.",
        "Constrain a feature that is a number, such as a grade's rank or an age in days.",
    )
