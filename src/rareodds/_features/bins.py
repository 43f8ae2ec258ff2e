"""The bins in which a column's values are counted, and the population's share in each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.rows import Rows
from rareodds._features.columns import Column
from rareodds._features.feature import SECONDS_PER_HOUR, Feature
from rareodds._features.matrices import has_nan
from rareodds._features.schema import Schema
from rareodds._support.disclosure import LEAST_ROWS, shown_quantiles, without_extremes
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array, Bools, Floats, Ints

# The next three count from the end of a column's bins, as negative indices do.
#: The bin of the categories that the model knows, but that have no bin of their own.
OTHER = -3
#: The bin of the categories that the model doesn't know.
NEW = -2
#: The bin of the missing values, which every kind of column has.
MISSING = -1
#: A date is counted by its hour of the day, since the day itself always moves on.
HOURS = 24

# The deciles, and two small tails in which a filler value or a rare flag's new unit shows.
_EDGE_QUANTILES = (0.001, *np.arange(1, 10) / 10, 0.999)
# Where one value fills most of a column, its other values are divided at these quantiles.
_QUINTILES = (0.2, 0.4, 0.6, 0.8)
# An edge beside the largest double would be infinite, which JSON can't hold.
_LARGEST_EDGE = 1e300
# A text file gives back a 32-bit float as a number that differs by less than this share.
_FLOAT32_TOLERANCE = 2.0**-22
# At most this many of a column's categories get a bin of their own.
_MOST_CATEGORIES = 30
# Of many equally common categories, one that leads with fewer rows than this leads by luck.
_LEAST_ROWS_PER_CATEGORY = 15
# A category whose share is below this many times one row's has no second row.
_ONE_ROW_BUT_NOT_TWO = 1.5


@dataclass(frozen=True)
class ColumnBins(Picklable):
    """One column's bins, and how the population was spread over them in training.

    With no `shares`, rows can still be counted, but there is nothing to compare them with.
    """

    #: A number is in the bin of the first edge that it doesn't exceed, or else in one more.
    edges: tuple[float, ...] = ()
    #: The categories that have a bin of their own.
    categories: tuple[str, ...] = ()
    #: The population's share in each bin.
    shares: tuple[float, ...] = ()
    #: The effective sample size: the number of independent rows that give shares as precise.
    size: float = 0.0
    #: The effective sample size if every row were as heavy as the heaviest. It applies in a
    #: number's tails, which a few easy and therefore heavy rows may fill.
    tail_size: float = 0.0
    #: The chance that two rows have the very same number or date. Older models don't know it.
    tie_share: float | None = None
    #: Whether the edges are rounded and no extremes, and ten rows share each of the `categories`.
    #: That is not so in older models.
    screened: bool = False

    def is_shared(self, share: float) -> bool:
        """Tell whether this share of the population must rest on enough rows to be shown."""
        return share * self.tail_size >= LEAST_ROWS

    def most_share_of_category(self, feature: Feature, category: str) -> float:
        """Return the most that a category's share of the population can have been."""
        its_bin = int(self.of_categories(feature, [category])[0])
        if its_bin < len(self.categories):
            return self.shares[its_bin]
        position = feature.category_index.position(category)
        if position is None:
            return 0.0
        if feature.rates is not None:
            return float(feature.rates.share[position])
        # It got no bin either because it had too few rows, or because commoner ones took them all.
        most_share = _LEAST_ROWS_PER_CATEGORY / self.size
        if len(self.categories) == _MOST_CATEGORIES:
            most_share = min(self.shares[:OTHER])
        return min(most_share, self.shares[OTHER] + self.shares[NEW])

    def count(self, feature: Feature) -> int:
        """Return the number of bins, including that of the missing values."""
        if feature.kind == "category":
            return len(self.categories) + len((OTHER, NEW, MISSING))
        if feature.kind == "datetime":
            return HOURS + 1
        bins_of_numbers = len(self.edges) + 1
        return bins_of_numbers + 1

    def suit(self, feature: Feature) -> bool:
        """Tell whether these can be the bins of that feature."""
        if any(feature.category_index.position(name) is None for name in self.categories):
            return False
        return len(self.shares) in (0, self.count(feature))

    def of_numbers(self, values: Array) -> Array:
        """Return each number's bin."""
        edges = _edges_for_dtype(self.edges, values.dtype)
        # With so few edges, counting those below a value is several times faster than a search.
        row_bins = np.zeros(len(values), np.uint8)
        for edge in edges:
            row_bins += (values > edge).view(np.uint8)
        if has_nan(values):
            row_bins[np.isnan(values)] = len(edges) + 1
        return row_bins

    def of_categories(self, feature: Feature, names: list[str]) -> Ints:
        """Return the bin of each of these categories, followed by that of a missing value."""
        bin_count = self.count(feature)
        position_of = feature.category_index.position
        bin_by_position = {position_of(name): number for number, name in enumerate(self.categories)}
        bins = []
        for name in names:
            position = position_of(name)
            if position is not None:
                bins.append(bin_by_position.get(position, bin_count + OTHER))
            elif name.strip():
                bins.append(bin_count + NEW)
            else:
                bins.append(bin_count + MISSING)
        return np.array([*bins, bin_count + MISSING])

    def codes(self, feature: Feature, column: Column) -> Array:
        """Return each row's bin."""
        if feature.kind == "datetime":
            return hours_of(column.seconds())
        if feature.kind == "number":
            return self.of_numbers(column.numbers())
        codes, names = column.categories(feature.category_index.verbatim)
        return self.of_categories(feature, names)[codes]


def hours_of(seconds: Floats) -> Ints:
    """Return each date's bin: its hour of the day in UTC, or `HOURS` if it is missing."""
    hours_since_1970 = np.floor(seconds / SECONDS_PER_HOUR)
    hour_of_day = hours_since_1970 - HOURS * np.floor(hours_since_1970 / HOURS)
    return np.asarray(np.nan_to_num(hour_of_day, nan=HOURS), np.intp)


def _edges_for_dtype(edges: tuple[float, ...], dtype: Any) -> Array:
    """Return the edges as an array that values of this type can be compared with unconverted.

    For 32-bit floats the edges are rounded down, which leaves every such value in its bin.
    """
    exact = np.array(edges)
    if dtype != np.float32:
        return exact
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
    return np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@dataclass(frozen=True)
class PopulationRows:
    """Rows of a sample, and how much of the population each stands for."""

    X: Any
    weight: Floats
    #: The same rows, weighted as in the table that they were drawn from.
    rows: Rows


def bins_of(schema: Schema, population: PopulationRows) -> tuple[ColumnBins, ...]:
    """Choose each feature's bins, and measure the population's share in each of them."""
    bins = []
    for feature, column in zip(schema.features, schema.columns(population.X), strict=True):
        if feature.kind == "unused":
            bins.append(ColumnBins())
        else:
            bins.append(_measured_bins(feature, column, population))
    return tuple(bins)


def _measured_bins(feature: Feature, column: Column, population: PopulationRows) -> ColumnBins:
    """Choose one feature's bins, and fill in their shares and effective sample sizes."""
    row_share = population.weight / population.weight.sum()
    bins = _choose_bins(feature, column, row_share)
    bin_count = bins.count(feature)
    row_bins = bins.codes(feature, column)
    if feature.kind == "category":
        # No category is new in training. Fresh rows will bring new ones about as often as the
        # training rows hold one that occurs only once (Good 1953).
        is_other = row_bins == bin_count + OTHER
        row_bins[is_other & _has_category_seen_once(feature, column, population)] = bin_count + NEW
    shares = np.bincount(row_bins, row_share, minlength=bin_count)
    size = _effective_size(row_bins, row_share, population.rows.groups)
    tail_size = min(size, 1 / float(row_share.max()))
    return replace(
        bins,
        shares=tuple(shares.tolist()),
        size=size,
        tail_size=tail_size,
        tie_share=_tie_share(feature, column, row_share),
        screened=True,
    )


def _tie_share(feature: Feature, column: Column, row_share: Floats) -> float | None:
    """Estimate the chance that two different rows have the same number or date."""
    if feature.kind == "category":
        return None
    values = column.seconds() if feature.kind == "datetime" else column.numbers()
    is_present = ~np.isnan(values)
    _, codes = np.unique(values[is_present], return_inverse=True)
    shares = np.bincount(codes, row_share[is_present])
    # Each row ties with itself, which doesn't count.
    return float(np.clip(shares @ shares - row_share[is_present] @ row_share[is_present], 0, 1))


def _choose_bins(feature: Feature, column: Column, row_share: Floats) -> ColumnBins:
    """Return a feature's bins, as yet without their shares. A date's are always the hours."""
    if feature.kind == "number":
        values = np.asarray(column.numbers(), float)
        return ColumnBins(edges=_choose_edges(feature.name, values, row_share))
    if feature.kind == "category":
        return ColumnBins(categories=_common_categories(feature, column, row_share))
    return ColumnBins()


def _choose_edges(name: str, numbers: Floats, row_share: Floats) -> tuple[float, ...]:
    """Return ascending edges at the population's rounded quantiles of a column's numbers."""
    usable = np.isfinite(numbers) & (row_share > 0)
    numbers = numbers[usable].clip(-_LARGEST_EDGE, _LARGEST_EDGE)
    values = without_extremes(numbers)
    if values is None:
        return ()
    row_share = row_share[usable]
    quantiles = np.quantile(values, _EDGE_QUANTILES, weights=row_share, method="inverted_cdf")

    # Where one value such as 0 fills most of the deciles, the others would all share a bin.
    median = quantiles[len(quantiles) // 2]
    differs = values != median
    if 0 < row_share[differs].sum() < row_share.sum() / 2:
        quintiles = np.quantile(
            values[differs], _QUINTILES, weights=row_share[differs], method="inverted_cdf"
        )
        quantiles = np.append(quantiles, quintiles)
    quantiles = np.sort(shown_quantiles(name, numbers, quantiles))

    # Each edge stands a little off its quantile, so that rounding moves no value to another bin.
    # The first stands below, so that the lowest bin holds only what training hardly ever had.
    tolerance = np.abs(quantiles) * _FLOAT32_TOLERANCE
    lowest_edge = np.nextafter(quantiles[0] - tolerance[0], -np.inf)
    other_edges = (quantiles + tolerance)[1:]
    return tuple(np.unique([lowest_edge, *other_edges]).tolist())


def _category_positions(feature: Feature, column: Column) -> Ints:
    """Return each row's position in `feature.values`, or -1 if its value is missing or new."""
    codes, names = column.categories(feature.category_index.verbatim)
    positions = []
    for name in names:
        position = feature.category_index.position(name)
        positions.append(-1 if position is None else position)
    # A missing value has the code -1, which picks the last entry.
    return np.array([*positions, -1])[codes]


def _common_categories(feature: Feature, column: Column, row_share: Floats) -> tuple[str, ...]:
    """Return the categories that deserve a bin of their own, the commonest first."""
    # Adding 1 collects the missing and new values in a first entry, which is then left out.
    entries = _category_positions(feature, column) + 1
    shares = np.bincount(entries, row_share)[1:]
    shares[np.bincount(entries)[1:] < LEAST_ROWS] = 0
    commonest = np.argsort(-shares, kind="stable")[:_MOST_CATEGORIES]
    share_of_one_effective_row = row_share @ row_share
    least_share = _LEAST_ROWS_PER_CATEGORY * share_of_one_effective_row
    return tuple(
        feature.values[position] for position in commonest if shares[position] >= least_share
    )


def _has_category_seen_once(feature: Feature, column: Column, population: PopulationRows) -> Bools:
    """Mark the rows whose category would be new without them, or without their group."""
    positions = _category_positions(feature, column)
    groups = population.rows.groups
    if feature.rates is not None and groups is None:
        # Target encoding has counted every row, and not only those of the sample.
        share_of_row = population.rows.population_weight() / population.weight.sum()
        return np.asarray(feature.rates.share[positions] < _ONE_ROW_BUT_NOT_TWO * share_of_row)

    # The sample is all there is to go by, which can only overstate how many are seen once.
    if groups is None:
        groups = np.arange(len(positions))
    category = positions + 1
    group_count = groups.max() + 1
    distinct_pairs = np.unique(category * group_count + groups)
    groups_per_category = np.bincount(distinct_pairs // group_count)
    return np.asarray(groups_per_category[category] == 1)


def _effective_size(row_bins: Array, row_share: Floats, groups: Ints | None) -> float:
    """Return the number of independent rows that would give the bins' shares as precisely.

    This is Kish's effective sample size, or less if the weights or the groups go together with the
    bins (the first-order correction of Rao and Scott 1981).
    """
    if groups is None:
        row_groups = np.arange(len(row_bins))
    else:
        row_groups = np.unique(groups, return_inverse=True)[1]
    group_count = row_groups.max() + 1
    has_weight = row_share > 0
    used_bins, used_bin_of_row = np.unique(row_bins[has_weight], return_inverse=True)
    bin_count = len(used_bins)

    # The population's share by group and bin.
    cells = row_groups[has_weight] * bin_count + used_bin_of_row
    shares = np.bincount(cells, row_share[has_weight], minlength=group_count * bin_count)
    shares = shares.reshape(group_count, bin_count)

    bin_shares = shares.sum(axis=0)
    shares_if_alike = np.outer(shares.sum(axis=1), bin_shares)
    bin_variances = np.square(shares - shares_if_alike).sum(axis=0)
    degrees_of_freedom = max(bin_count - 1, 1)
    inverse_rao_scott_size = (bin_variances / bin_shares).sum() / degrees_of_freedom
    inverse_kish_size = row_share @ row_share
    return float(1 / max(inverse_rao_scott_size, inverse_kish_size))
