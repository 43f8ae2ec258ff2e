"""Monotone constraints, as users give them."""

from typing import Any

import numpy as np

from rareodds._core.errors import InputError, plain, unknown_column
from rareodds._features.schema import Schema


def read_directions(given: Any, columns: list[str], schema: Schema) -> dict[str, int]:
    """The constrained columns, each with 1 or -1. `columns` are X's, and `schema` those read."""
    if given is None:
        return {}
    # A pandas Series goes by its index, as a dict does.
    if not hasattr(given, "items"):
        if np.ndim(given) != 1 or len(given) != len(columns):
            raise InputError(
                f"monotonic_cst can't be {given!r} for {len(columns)} columns.",
                "Give a dict by column name, or a list with 1, 0 or -1 for each column.",
            )
        given = dict(zip(columns, given, strict=True))
    kinds = {feature.name: feature.kind for feature in schema.features}
    directions = {}
    for key, direction in given.items():
        name = str(key)
        if name not in columns:
            raise unknown_column(name, columns, "X, and monotonic_cst names it")
        if direction not in (1, 0, -1):
            raise InputError(
                f"monotonic_cst gives {name!r} the direction {plain(direction)!r}.",
                "Give 1 for a score that rises with it, -1 for one that falls, or 0.",
            )
        if direction and kinds.get(name) != "number":
            held = {"category": "holds categories", "datetime": "holds dates"}
            raise InputError(
                f"Column {name!r} {held.get(kinds.get(name, ''), 'is no feature')}, so the score "
                "can't be made to rise or fall with it.",
                "Constrain a feature that is a number, such as a grade's rank or an age in days.",
            )
        if direction:
            directions[name] = int(direction)
    return directions
