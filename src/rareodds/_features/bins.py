"""The bins in which a column's values are counted, and the population's share in each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.types import Array, Floats, Ints
from rareodds._features.columns import Column
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema

#: Every column's last bin holds its gaps. A category's two before that hold the values that
#: the model knows besides `levels`, and those that it doesn't.
OTHER, NEW, MISSING = -3, -2, -1
#: A date is counted by its hour of the day, since the day itself always moves on.
HOURS = 24

# The tenths, and two small tails in which a filler or a rare flag's new unit shows.
_QUANTILES = (0.001, *np.arange(1, 10) / 10, 0.999)
# An edge beside the largest double would be infinite, which JSON can't hold.
_LARGEST = 1e300
_FIFTHS = (0.2, 0.4, 0.6, 0.8)
# Of many equally common levels, those that lead among fewer rows than this lead by luck.
_MOST_LEVELS, _LEAST_ROWS = 30, 15


@dataclass(frozen=True)
class ColumnBins:
    """With no `shares`, the bins can be counted but there is nothing to compare them with."""

    #: A number is in the bin of the first edge that it doesn't exceed, or else in one more.
    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    #: The number of independent rows that would tell those shares as well.
    size: float = 0.0
    #: The same if all were as heavy as the heaviest, like the easy rows at a number's end.
    tail_size: float = 0.0

    def count(self, feature: Feature) -> int:
        """The number of bins."""
        if feature.kind == "category":
            return len(self.levels) - OTHER
        return (HOURS if feature.kind == "datetime" else len(self.edges) + 1) + 1

    def suit(self, feature: Feature) -> bool:
        """Whether these can be that feature's bins."""
        known = all(feature.known.position(level) is not None for level in self.levels)
        return known and len(self.shares) in (0, self.count(feature))

    def of_numbers(self, values: Array) -> Array:
        """Each number's bin. With so few edges, comparing is several times faster than a search."""
        edges = _in_type(self.edges, values.dtype)
        codes = np.zeros(len(values), np.uint8)
        for edge in edges:
            codes += (values > edge).view(np.uint8)
        if values.dtype.kind == "f" and np.isnan(values.min(initial=0)):
            codes[np.isnan(values)] = len(edges) + 1
        return codes

    def of_levels(self, feature: Feature, names: list[str]) -> Ints:
        """The bin of each of a category's values, and then that of a gap."""
        count, position = self.count(feature), feature.known.position
        own = {position(level): at for at, level in enumerate(self.levels)}
        found = (
            own.get(at, count + OTHER)
            if (at := position(name)) is not None
            else count + (NEW if name.strip() else MISSING)
            for name in names
        )
        return np.array([*found, count + MISSING])

    def codes(self, feature: Feature, column: Column) -> Array:
        """Each row's bin."""
        if feature.kind == "datetime":
            return hours_of(column.seconds())
        if feature.kind == "number":
            return self.of_numbers(column.numbers())
        codes, names = column.levels(feature.known.verbatim)
        return self.of_levels(feature, names)[codes]


def hours_of(seconds: Floats) -> Ints:
    """Each date's bin."""
    hours = np.floor(seconds / 3600)
    return np.asarray(np.nan_to_num(hours - HOURS * np.floor(hours / HOURS), nan=HOURS), np.intp)


def _in_type(edges: tuple[float, ...], dtype: Any) -> Array:
    """The edges as 32-bit floats that divide such values alike, if the values are such."""
    exact = np.array(edges)
    if dtype != np.float32:
        return exact
    with np.errstate(over="ignore"):
        near = exact.astype(np.float32)
    return np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)


@dataclass(frozen=True)
class PopulationRows:
    """Rows of a sample, and how much of the population each stands for."""

    X: Any
    weight: Floats
    #: The same rows, weighted as in the table that they were drawn from.
    rows: Rows


def bins_of(schema: Schema, some: PopulationRows) -> tuple[ColumnBins, ...]:
    """Choose each column's bins, and measure the population in them."""
    pairs = zip(schema.features, schema.columns(some.X), strict=True)
    return tuple(_bins(f, column, some) if f.width else ColumnBins() for f, column in pairs)


def _bins(feature: Feature, column: Column, some: PopulationRows) -> ColumnBins:
    share, bins = some.weight / some.weight.sum(), ColumnBins()
    if feature.kind == "number":
        bins = ColumnBins(edges=_edges(np.asarray(column.numbers(), float), share))
    elif feature.kind == "category":
        bins = ColumnBins(levels=_common_levels(feature, column, share))
    codes = bins.codes(feature, column)
    if feature.kind == "category":
        other = codes == bins.count(feature) + OTHER
        codes[other & _seen_once(feature, column, some)] += NEW - OTHER
    shares = np.bincount(codes, share, bins.count(feature))
    size = _effective_size(codes, share, some.rows.groups)
    return replace(
        bins, shares=tuple(shares.tolist()), size=size, tail_size=min(size, 1 / float(share.max()))
    )


def _edges(values: Floats, share: Floats) -> tuple[float, ...]:
    usable = np.isfinite(values) & (share > 0)
    if not usable.any():
        return ()
    values, share = values[usable].clip(-_LARGEST, _LARGEST), share[usable]
    points = np.quantile(values, _QUANTILES, weights=share, method="inverted_cdf")
    # Where one value such as 0 fills most tenths, the others would all share a bin.
    others = values != points[len(points) // 2]
    if 0 < share[others].sum() < share.sum() / 2:
        more = np.quantile(values[others], _FIFTHS, weights=share[others], method="inverted_cdf")
        points = np.sort(np.append(points, more))
    # A file of text gives back a 32-bit float as a slightly different number.
    margin = np.abs(points) * 2.0**-22
    lowest = np.nextafter(points[0] - margin[0], -np.inf)
    return tuple(np.unique([lowest, *(points + margin)[1:]]).tolist())


def _positions(feature: Feature, column: Column) -> Ints:
    """Each row's place among the values that the model holds, or -1."""
    codes, names = column.levels(feature.known.verbatim)
    found = (feature.known.position(name) for name in names)
    return np.array([*(-1 if at is None else at for at in found), -1])[codes]


def _common_levels(feature: Feature, column: Column, share: Floats) -> tuple[str, ...]:
    shares = np.bincount(_positions(feature, column) + 1, share)[1:]
    top = np.argsort(-shares, kind="stable")[:_MOST_LEVELS]
    return tuple(feature.values[at] for at in top if shares[at] >= _LEAST_ROWS * (share @ share))


def _seen_once(feature: Feature, column: Column, some: PopulationRows) -> Array:
    """The rows whose value would be new without them, as often as fresh rows' is (Good 1953)."""
    at = _positions(feature, column)
    if feature.rates is None or some.rows.groups is not None:
        # The sample is all there is to go by, which can only overstate it. A group counts once.
        unit = np.arange(len(at)) if some.rows.groups is None else some.rows.groups
        span = unit.max() + 1
        units = np.bincount(np.unique((at + 1) * span + unit) // span)
        return np.asarray(units[at + 1] == 1)
    own = some.rows.population_weight() / some.weight.sum()
    return np.asarray(feature.rates.share[at] < 1.5 * own)


def _effective_size(codes: Array, share: Floats, groups: Ints | None) -> float:
    """Kish's, or less if weights or groups go together with the bins (Rao and Scott 1981)."""
    unit = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    used, code = np.unique(codes[share > 0], return_inverse=True)
    cell = unit[share > 0] * len(used) + code
    each = np.bincount(cell, share[share > 0], (unit.max() + 1) * len(used)).reshape(-1, len(used))
    totals = each.sum(axis=0)
    variances = np.square(each - np.outer(each.sum(axis=1), totals)).sum(axis=0)
    noise = (variances / totals).sum() / max(len(used) - 1, 1)
    return float(1 / max(noise, share @ share))
