"""How each column is distributed in a population, in a form that holds no row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._core.types import Array, Floats
from rareodds._features.columns import Column, FeatureKind
from rareodds._features.feature import Feature
from rareodds._features.frames import Header, as_frame
from rareodds._features.records import as_records
from rareodds._features.schema import Schema

# A table of very many columns gets fewer points of each, so that the model file stays small.
_POINTS, _LEAST_POINTS, _NUMBERS = 100, 10, 50_000
_MOST_LEVELS = 50


@dataclass(frozen=True)
class ColumnProfile:
    """Shares are of the population."""

    name: str
    kind: FeatureKind
    missing: float
    #: Of a number, or of a date in seconds: all its values, or else the middles of equal parts.
    points: tuple[float, ...]
    #: A category's commonest values among those that the model holds.
    levels: tuple[str, ...]
    #: What each point or level stands for.
    shares: tuple[float, ...]

    def quantiles(self, below: Sequence[float]) -> tuple[float, ...]:
        """The points with these shares of the values below them, if it has any points."""
        if not self.points:
            return ()
        return tuple(_quantiles(np.array(self.points), np.array(self.shares), below).tolist())


def values_read(schema: Schema, X: Any) -> list[Array]:
    """Each feature's values: floats with NaN, dates with NaT, or a category's text with None."""
    if (records := as_records(X)) is None:
        columns = schema.columns(X)
    else:
        columns = [Column(n, np.array([r[n] for r in records], object)) for n in schema.names]
    return [
        _read(feature, column) for feature, column in zip(schema.features, columns, strict=True)
    ]


def _read(feature: Feature, column: Column) -> Array:
    if feature.kind == "datetime":
        return column.seconds().astype("M8[s]")
    if feature.kind == "number":
        return np.asarray(column.numbers(), float)
    codes, names = column.levels(feature.known.verbatim)
    return np.array([*names, None], object)[codes]


def profiles_of(schema: Schema, X: Any, weight: Floats) -> tuple[ColumnProfile, ...]:
    """Summarise rows that stand for so much of the population each."""
    count = int(np.clip(_NUMBERS // len(schema.features), _LEAST_POINTS, _POINTS))
    each = zip(schema.features, values_read(schema, X), strict=True)
    return tuple(_profile(f, values, weight / weight.sum(), count) for f, values in each)


def _profile(feature: Feature, values: Array, share: Floats, count: int) -> ColumnProfile:
    if values.dtype == object:
        present = np.not_equal(values, None)  # type: ignore[call-overload]
        levels, code = np.unique(values[present].astype(str), return_inverse=True)
        shares = np.bincount(code, share[present], len(levels))
        held = [
            at
            for at in np.argsort(-shares, kind="stable")
            if feature.known.position(levels[at]) is not None
        ]
        top = held[:_MOST_LEVELS]
        details: Any = (), tuple(levels[top].tolist()), tuple(shares[top].tolist())
    else:
        present = ~np.isnan(values)
        usable = np.isfinite(values) & (share > 0)
        points, code = np.unique(values[usable].astype(float), return_inverse=True)
        shares = np.bincount(code, share[usable], len(points))
        if len(points) > count:
            middles = _quantiles(points, shares, (np.arange(count) + 0.5) / count)
            points, shares = middles, np.full(count, shares.sum() / count)
        details = tuple(points.tolist()), (), tuple(shares.tolist())
    return ColumnProfile(feature.name, feature.kind, float(share[~present].sum()), *details)


def _quantiles(points: Floats, shares: Any, below: Any) -> Any:
    """Of ascending points."""
    reached = np.cumsum(shares)
    return points[np.searchsorted(reached, np.multiply(below, reached[-1]))]


def drawn_rows(
    profiles: Sequence[ColumnProfile], schema: Schema, header: Header, count: int
) -> Any:
    """Rows in which each column has its distribution, and is independent of the others."""
    rng = np.random.default_rng(0)
    columns = []
    for profile, feature in zip(profiles, schema.features, strict=True):
        values, shares = _outcomes(profile, feature)
        drawn = np.searchsorted(np.cumsum(shares), (np.arange(count) + 0.5) / count * sum(shares))
        columns.append([values[at] for at in rng.permutation(drawn)])
    if not schema.named and as_frame(header.empty) is not None:
        # A user's learner knows such a table's columns by their numbers.
        return header.table(dict(zip(schema.names, columns, strict=True)))
    return schema.rows_of(columns)


def _outcomes(profile: ColumnProfile, feature: Feature) -> tuple[list[Any], list[float]]:
    """The values that a column may take, and their chances."""
    values: list[Any]
    shares = list(profile.shares)
    if profile.kind == "category":
        others = sorted(set(feature.values) - set(profile.levels))
        rest = max(0.0, 1 - profile.missing - sum(shares))
        values = [*profile.levels, *others]
        shares += [rest / max(len(others), 1)] * len(others)
    elif profile.kind == "datetime":
        values = np.array(profile.points).astype("M8[s]").tolist()
    else:
        # A user's learner may take a column of whole numbers for codes.
        whole = all(value.is_integer() and abs(value) < 2**53 for value in profile.points)
        values = [int(value) if whole else value for value in profile.points]
    return [None, *values], [profile.missing, *shares]
