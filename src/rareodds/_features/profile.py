"""How each column is distributed in a population, in a form that holds no row."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareodds._features.columns import Column, FeatureKind
from rareodds._features.feature import SECONDS_PER_HOUR, Feature
from rareodds._features.frames import InputColumns, as_frame
from rareodds._features.records import as_records
from rareodds._features.schema import Schema
from rareodds._support import disclosure
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array, Floats, Ints

# A numeric column is summarised by this many points: one for each percent of the population.
_MOST_POINTS = 100
# A table of very many columns shares out this many points, so that the model file stays small.
_POINTS_OF_ALL_COLUMNS = 50_000
# Even then, each column keeps a point for each tenth of the population.
_LEAST_POINTS = 10
# Rarer categories are not listed, and are taken to be equally common.
_MOST_CATEGORIES = 50
# Beyond this, a double can't tell neighbouring integers apart.
_LARGEST_EXACT_INTEGER = 2**53
# A column is summarised by its own values if those that may be shown hold this share of it.
_LEAST_SHARE_OF_SHOWN_VALUES = 0.9
_SECONDS_PER_WEEK = 7 * 24 * SECONDS_PER_HOUR


@dataclass(frozen=True)
class ColumnProfile(Picklable):
    """How one column is distributed. Every share is a share of the population."""

    name: str
    kind: FeatureKind
    #: The share of the missing values.
    missing: float
    #: For a number, or a date in seconds: all its values if they are few, and else the medians of
    #: equally large parts of the population, rounded. They ascend.
    points: tuple[float, ...]
    #: For a categorical column: the commonest of the categories that the model holds.
    categories: tuple[str, ...]
    #: The share that each point or each category stands for.
    shares: tuple[float, ...]
    #: Whether it is free of extremes, and of values that few rows share. An older model's is not.
    screened: bool = False

    @property
    def has_quantiles(self) -> bool:
        """Whether the points stand for equal parts of the population, and not for themselves."""
        return len(self.points) >= _LEAST_POINTS and min(self.shares) == max(self.shares)

    def most_share_of(self, number: float) -> float:
        """Return about the most that one number's or date's share can have been."""
        if not self.points:
            return 0.0
        points, codes = np.unique(self.points, return_inverse=True)
        shares = np.bincount(codes, self.shares)
        # A value may fill nearly one more part than it has points.
        margin = self.shares[0] if self.has_quantiles else 0.0
        if number in points:
            return float(shares[points == number][0] + margin)
        # It may have been rounded to the nearest point, if that is as near as rounding takes it.
        nearest = _nearest(points, np.array([number]))[0]
        if self.kind == "datetime":
            reach = max(_block_of_weeks(points), SECONDS_PER_HOUR)
            was_rounded = abs(points[nearest] - number) < reach
        else:
            was_rounded = np.isclose(number, points[nearest], disclosure.ROUNDING_ERROR, atol=0)
        return float(shares[nearest] + margin) if was_rounded else margin

    def quantiles(self, shares_below: Sequence[float]) -> tuple[float, ...]:
        """Return the points with these shares of the values below them, or none if it has none."""
        if not self.points:
            return ()
        quantiles = _quantiles(np.array(self.points), np.array(self.shares), shares_below)
        return tuple(quantiles.tolist())


def is_id_feature(feature: Feature, id_columns: Collection[str] = ()) -> bool:
    """Tell whether a feature's values are taken for ids, or are among the declared ones."""
    if feature.name in id_columns:
        return True
    has_too_many_to_list = not feature.complete and feature.rates is None
    return has_too_many_to_list or disclosure.holds_ids(feature.name, len(feature.values))


def values_read(schema: Schema, X: Any) -> list[Array]:
    """Return each feature's values: floats with NaN, dates with NaT, or text with None."""
    records = as_records(X)
    if records is None:
        columns = schema.columns(X)
    else:
        columns = [
            feature.column(np.array([record[feature.name] for record in records], object))
            for feature in schema.features
        ]
    return [
        _read_values(feature, column)
        for feature, column in zip(schema.features, columns, strict=True)
    ]


def _read_values(feature: Feature, column: Column) -> Array:
    if feature.kind == "datetime":
        return column.seconds().astype("datetime64[s]")
    if feature.kind == "number":
        return np.asarray(column.numbers(), float)
    codes, names = column.categories(feature.category_index.verbatim)
    # The code of a missing value picks the last entry.
    return np.array([*names, None], object)[codes]


def profiles_of(schema: Schema, X: Any, weight: Floats) -> tuple[ColumnProfile, ...]:
    """Summarise each feature of X, whose rows have these population weights."""
    points_per_column = _POINTS_OF_ALL_COLUMNS // len(schema.features)
    most_points = int(np.clip(points_per_column, _LEAST_POINTS, _MOST_POINTS))
    row_share = weight / weight.sum()
    profiles = []
    for feature, values in zip(schema.features, values_read(schema, X), strict=True):
        if values.dtype == object:
            profiles.append(_profile_of_categories(feature, values, row_share))
        else:
            profiles.append(_profile_of_numbers(feature, values, row_share, most_points))
    return tuple(profiles)


def _profile_of_categories(feature: Feature, values: Array, row_share: Floats) -> ColumnProfile:
    """Summarise a column of text by the shares of its commonest categories."""
    present = np.not_equal(values, None)  # type: ignore[call-overload]
    categories, codes = np.unique(values[present].astype(str), return_inverse=True)
    shares = np.bincount(codes, row_share[present], minlength=len(categories))
    is_shared = np.bincount(codes, minlength=len(categories)) >= disclosure.LEAST_ROWS
    commonest_in_model = [
        code
        for code in np.argsort(-shares, kind="stable")
        if is_shared[code] and feature.category_index.position(categories[code]) is not None
    ]
    listed = commonest_in_model[:_MOST_CATEGORIES]
    return ColumnProfile(
        name=feature.name,
        kind=feature.kind,
        missing=float(row_share[~present].sum()),
        points=(),
        categories=tuple(categories[listed].tolist()),
        shares=tuple(shares[listed].tolist()),
        screened=True,
    )


def _profile_of_numbers(
    feature: Feature, values: Array, row_share: Floats, most_points: int
) -> ColumnProfile:
    """Summarise a column of numbers or of dates by at most so many points."""
    usable = np.isfinite(values) & (row_share > 0)
    points, shares = _points(feature, values[usable].astype(float), row_share[usable], most_points)
    return ColumnProfile(
        name=feature.name,
        kind=feature.kind,
        missing=float(row_share[np.isnan(values)].sum()),
        points=tuple(points.tolist()),
        categories=(),
        shares=tuple(shares.tolist()),
        screened=True,
    )


def _points(
    feature: Feature, values: Floats, row_share: Floats, most_points: int
) -> tuple[Floats, Floats]:
    """Return points that give no row's value away, and the share that each stands for."""
    distinct, codes, rows = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= most_points:
        if feature.kind == "datetime":
            is_shown = rows >= disclosure.LEAST_ROWS
        else:
            is_shown = disclosure.may_show_numbers(feature.name, distinct, rows)
        if row_share[is_shown[codes]].sum() > _LEAST_SHARE_OF_SHOWN_VALUES * row_share.sum():
            points = distinct[is_shown]
            return points, np.bincount(_nearest(points, distinct)[codes], row_share).astype(float)

    inner_values = disclosure.without_extremes(values)
    if inner_values is None:
        return np.empty(0), np.empty(0)
    order = np.argsort(inner_values)
    middles = _middles_of_equal_parts(most_points)
    quantiles = _quantiles(inner_values[order], row_share[order], middles)
    if feature.kind == "datetime":
        points = _blurred_dates(quantiles)
    else:
        points = disclosure.shown_quantiles(feature.name, values, quantiles)
    return np.sort(points), np.full(most_points, row_share.sum() / most_points)


def _nearest(points: Floats, values: Floats) -> Ints:
    """Return the position of each value's nearest point."""
    return np.asarray(np.abs(values[:, None] / 2 - points / 2).argmin(axis=1))


def _blurred_dates(seconds: Floats) -> Floats:
    """Move each date to the first week of its block. It keeps its hour and weekday, as features."""
    hours = seconds - seconds % SECONDS_PER_HOUR
    block = _block_of_weeks(seconds)
    if block == 0:
        return hours
    return hours - hours % block + hours % _SECONDS_PER_WEEK


def _block_of_weeks(seconds: Floats) -> float:
    """Return the seconds in the whole weeks that lie between two neighbouring points on average."""
    return float(np.ptp(seconds) / _MOST_POINTS // _SECONDS_PER_WEEK * _SECONDS_PER_WEEK)


def _middles_of_equal_parts(count: int) -> Floats:
    """Divide the range from 0 to 1 into so many equal parts, and return the middle of each."""
    return (np.arange(count) + 0.5) / count


def _quantiles(points: Floats, shares: Any, shares_below: Any) -> Any:
    """Return the weighted quantiles of ascending points."""
    cumulative = np.cumsum(shares)
    return points[np.searchsorted(cumulative, np.multiply(shares_below, cumulative[-1]))]


def drawn_rows(
    profiles: Sequence[ColumnProfile], schema: Schema, input_columns: InputColumns, count: int
) -> Any:
    """Make up an X in which each column follows its profile, independently of the others."""
    rng = np.random.default_rng(0)
    columns = []
    for profile, feature in zip(profiles, schema.features, strict=True):
        values, shares = _possible_values(profile, feature)
        # Evenly spaced draws follow the shares more closely than random ones. Shuffling them
        # then makes the columns independent.
        draws = np.searchsorted(np.cumsum(shares), _middles_of_equal_parts(count) * sum(shares))
        columns.append([values[draw] for draw in rng.permutation(draws)])
    if not schema.named and as_frame(input_columns.empty) is not None:
        # A user's learner knows such a table's columns by their numbers.
        return input_columns.table(dict(zip(schema.names, columns, strict=True)))
    return schema.rows_of(columns)


def _possible_values(profile: ColumnProfile, feature: Feature) -> tuple[list[Any], list[float]]:
    """Return the values that a column may take and their shares. The first is None, for missing."""
    values: list[Any]
    shares = list(profile.shares)
    if profile.kind == "category":
        values = list(profile.categories)
        unlisted = sorted(set(feature.values) - set(profile.categories))
        if unlisted:
            unlisted_share = max(0.0, 1 - profile.missing - sum(shares))
            values += unlisted
            shares += [unlisted_share / len(unlisted)] * len(unlisted)
    elif profile.kind == "datetime":
        values = np.array(profile.points).astype("datetime64[s]").tolist()
    elif all(_is_exact_integer(point) for point in profile.points):
        # A user's learner may take a column of integers for codes, and then refuse floats.
        values = [int(point) for point in profile.points]
    else:
        values = list(profile.points)
    return [None, *values], [profile.missing, *shares]


def _is_exact_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < _LARGEST_EXACT_INTEGER
