"""A schema that reads only what will hold for later rows too."""

from collections.abc import Collection
from typing import Any

from rareodds._features.schema import Schema
from rareodds._features.staleness.dates import with_coarse_dates, without_own_dates
from rareodds._features.staleness.entities import stale_columns


def learners_schema(schema: Schema, X: Any, asked_for: Collection[str] = ()) -> Schema:
    """Leave out a history's time and ids, and read dates coarsely. Those `asked_for` are spared."""
    stale = set(stale_columns(schema, X)) - set(asked_for)
    if stale:
        schema = schema.only([name for name in schema.names if name not in stale])
    return with_coarse_dates(schema, X, exact=asked_for)


def lasting_schema(schema: Schema, X: Any) -> Schema:
    """Do as `learners_schema`, and leave out the steps of the row's own dates too.

    That is for the pilot, whose few trees could not learn both the steps and their average.
    """
    return without_own_dates(learners_schema(schema, X))
