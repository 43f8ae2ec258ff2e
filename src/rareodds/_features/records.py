"""Rows given as dicts, encoded without a table."""

import datetime as dt
import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, listed
from rareodds._core.rows import seconds_of
from rareodds._features.columns import Column, level_text
from rareodds._features.feature import Feature, NewLevelsWarning, date_parts
from rareodds._features.frames import Header
from rareodds._features.gaps import NewGapsWarning

Record = Mapping[str, Any]

# Up to this many rows, a pandas table is read sooner by its cells than by its columns.
_FEW_ROWS = 16


def as_records(X: Any) -> Sequence[Record] | None:
    """One dict or a list of them, as a list. None for anything else."""
    # One of SciPy's sparse formats is a dict too.
    if isinstance(X, dict) and not hasattr(X, "shape"):
        return [X]
    return X if isinstance(X, list | tuple) and X and isinstance(X[0], dict) else None


def few_rows_as_records(X: Any, names: frozenset[str]) -> Sequence[Record] | None:
    """The rows of a short pandas table that has these columns, once each."""
    # pandas may take a lone column's cells through floats, which would round large integers.
    if not hasattr(X, "iloc") or X.ndim != 2 or not 0 < len(X) <= _FEW_ROWS or X.shape[1] < 2:
        return None
    labels = X.columns.tolist()
    if len(own := set(labels)) < len(labels) or not own >= names:
        return None
    return [dict(zip(labels, row, strict=True)) for row in X.to_numpy(object).tolist()]


def require_keys(record: Record, names: Sequence[str], number: int) -> None:
    """Refuse a record that lacks a key. A missing value is None, and an absent key a mistake."""
    if not isinstance(record, dict):
        raise InputError(f"Record {number} is a {type(record).__name__}.", "Pass dicts alone.")
    if absent := [name for name in names if name not in record]:
        raise InputError(
            f"Record {number} lacks {listed(absent)}, which the model needs. It has "
            f"{listed(list(record)) or 'no key'}.",
            "Give every key, with None for a missing value.",
        )


class RecordReader:
    """Gives each record the numbers that `Feature.encode` gives to a table's row."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self.names = frozenset(feature.name for feature in features)

    def rows(self, records: Sequence[Record], report: bool) -> list[list[float]]:
        """If `report`, warn of new levels and of new gaps."""
        news: dict[str, set[str]] = {}
        rows = [self._row(record, at, news) for at, record in enumerate(records)]
        if news and report:
            _warn(self._features, news)
        return rows

    def _row(self, record: Record, at: int, news: dict[str, set[str]]) -> list[float]:
        row: list[float] = []
        try:
            for feature in self._features:
                value = record[feature.name]
                # A web service's time goes here, so the usual values take the shortest way.
                if feature.kind == "number" and type(value) in (float, int) and value == value:
                    row.append(float(value))
                else:
                    row += _encode(feature, value, at, news)
        except (LookupError, TypeError):
            require_keys(record, [feature.name for feature in self._features], at + 1)
            raise
        return row


def _encode(feature: Feature, value: Any, at: int, news: dict[str, set[str]]) -> Sequence[float]:
    if type(value) is str and feature.levels and value in (codes := feature.known.by_text):
        return (float(codes[value]),)
    if not isinstance(value, Hashable):
        raise InputError(
            f"In record {at + 1}, {feature.name!r} holds a {type(value).__name__}.",
            "A record holds one value for each key. Pass a list of records, or a table.",
        )
    if checks.is_blank(value):
        parts: Sequence[float] = [math.nan] * feature.width
    elif feature.kind == "category":
        return _category(feature, level_text(value), news)
    elif feature.kind == "datetime" and math.isfinite(seconds := seconds_of(_whole(value))):
        return date_parts(float(math.floor(seconds)))
    else:
        with checks.rows_at(np.array([at])):
            value = value.to_numpy() if hasattr(value, "to_numpy") else value
            cell = np.array([value], "m8[us]" if isinstance(value, dt.timedelta) else None)
            parts = [part.item() for part in feature.encode(Column(feature.name, cell))[0]]
    if feature.typical and math.isnan(parts[0]):
        news.setdefault(feature.name, set())
        return feature.typical
    return [float(part) for part in parts]


def _whole(moment: Any) -> Any:
    """Without its microseconds, so that nanoseconds can't round up to the next second."""
    return moment.replace(microsecond=0) if isinstance(moment, dt.datetime) else moment


def _category(feature: Feature, text: str, news: dict[str, set[str]]) -> Sequence[float]:
    at = feature.known.position(text)
    if feature.rates is not None:
        return feature.rates.of_value(at)
    if at is None and feature.complete:
        news.setdefault(feature.name, set()).add(text)
    return (math.nan if at is None else float(at),)


def _warn(features: Sequence[Feature], news: dict[str, set[str]]) -> None:
    """A feature with no new level is there for a new gap."""
    for feature in features:
        if levels := news.get(feature.name):
            warnings.warn(NewLevelsWarning(feature, sorted(levels)), stacklevel=2)
    if gaps := [name for name, levels in news.items() if not levels]:
        warnings.warn(NewGapsWarning(gaps), stacklevel=2)


def table_of(records: Sequence[Record], header: Header) -> Any:
    """Records as the kind of table that a user's own learner was fitted on."""
    names = header.names or []
    for at, record in enumerate(records):
        require_keys(record, names, at + 1)
    return header.table({name: [record[name] for record in records] for name in names})
