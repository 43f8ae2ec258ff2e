"""How one column becomes numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.errors import listed
from rareodds._core.pickling import fields_alone
from rareodds._core.types import Array
from rareodds._features.columns import Column, FeatureKind
from rareodds._features.levels import Levels
from rareodds._features.value_rates import ValueRates

#: A column keeps this many of its most frequent levels. Rarer ones count as missing.
MAX_LEVELS = 500

#: What a date becomes: seconds since 1970, the hour, and the weekday from Monday = 0, in UTC.
DATE_PARTS = ("seconds", "hour", "weekday")


@dataclass(frozen=True)
class Feature:
    """How one column is read. A category's code is its position in `levels`."""

    name: str
    kind: FeatureKind = "number"
    levels: tuple[str, ...] = ()
    #: Whether `levels` holds every value of the training rows, so that any other is new.
    complete: bool = True
    #: For a number that was not stored as one: "boolean" or "duration". SQL has to know.
    stored_as: str = ""
    #: For a category of many values, what it is read by in place of `levels`.
    rates: ValueRates | None = None
    #: If training had no missing value here, what one counts as in each of its matrix columns.
    typical: tuple[float, ...] = ()
    #: Whether spaces count in a category's text, as they do to a user's own LightGBM.
    verbatim: bool = False

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        if self.rates is not None:
            return 2
        return {"datetime": len(DATE_PARTS), "unused": 0}.get(self.kind, 1)

    @property
    def values(self) -> tuple[str, ...]:
        """The values of a category that the model holds."""
        return self.levels if self.rates is None else self.rates.values

    def with_levels(self, counts: Mapping[str, int], complete: bool = True) -> "Feature":
        """The category whose values occur so often. `complete` says that it has no others."""
        kept = list(counts)
        if len(kept) > MAX_LEVELS:
            repeated = [name for name in kept if counts[name] > 1]
            kept = sorted(repeated, key=lambda name: (-counts[name], name))[:MAX_LEVELS]
        complete &= len(kept) == len(counts)
        return replace(self, levels=tuple(sorted(kept)), complete=complete)

    @cached_property
    def known(self) -> Levels:
        """What finds a cell among a category's `values`."""
        return Levels(self.values, self.verbatim)

    def encode(self, column: Column) -> tuple[list[Array], list[str]]:
        """Its matrix columns, and any values that training is known not to have had."""
        if self.kind == "unused":
            return [], []
        if self.kind == "number":
            return [column.numbers()], []
        if self.kind == "datetime":
            return date_parts(column.seconds()), []
        codes, names = column.levels(self.known.verbatim)
        found = np.array([*map(self.known.position, names), None], np.float32)
        if self.rates is not None:
            return [part.take(codes) for part in self.rates.at(found[:-1])], []
        new = [at for at in np.flatnonzero(np.isnan(found[:-1])) if names[at].strip()]
        # A column's type may list categories that none of its rows holds.
        held = np.unique(codes[np.isin(codes, new)]).tolist() if new and self.complete else []
        return [found.take(codes)], sorted({names[at] for at in held})

    __getstate__ = fields_alone


def date_parts(seconds: Any) -> list[Any]:
    """The `DATE_PARTS` of an array of whole seconds, or of one number."""
    days = np.floor(seconds / 86400)
    weekday = days + 3 - 7 * np.floor((days + 3) / 7)
    return [seconds, np.floor(seconds / 3600) - 24 * days, weekday]


class NewLevelsWarning(UserWarning):
    """Rows to predict hold categories that training never saw."""

    def __init__(self, feature: Feature, levels: Sequence[str]) -> None:
        super().__init__(feature, levels)
        self.feature, self.levels = feature, levels

    def __str__(self) -> str:
        message = (
            f"Column {self.feature.name!r} has values that training never saw "
            f"({listed(self.levels, 3)}). They count as missing."
        )
        for level in self.levels:
            if known := self.feature.known.look_alike(level):
                return (
                    f"{message} {level!r} differs from training's {known!r} only in letter case, "
                    "a full stop or Unicode form. If they mean the same, spell it as training did."
                )
        return message
