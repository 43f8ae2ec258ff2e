"""Dividing rows into segments by the columns of `by`, and measuring the calibration in each."""

import datetime as dt
import itertools
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.metrics.intervals import Interval, event_rate_interval
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import MatureRows
from rareodds._core.periods import calendar, period_name
from rareodds._core.rows import Rows
from rareodds._core.thresholds.decision import Decision, flagged_rows
from rareodds._core.time.moments import read_time
from rareodds._features import frames
from rareodds._features.columns import Column
from rareodds._features.spellings.variants import variant_groups
from rareodds._support import disclosure
from rareodds._support.errors import InputError, display_name
from rareodds._support.results import Result
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.evaluation.target_in_by import refuse_target_by_values

# A table with more lines than this is no longer read. It has room for a month of days.
_MOST_SEGMENTS = 40
# A column of many numbers is divided into tenths.
_RANGE_COUNT = 10
# An edge is written with at least 3 significant digits, and 17 tell any two floats apart.
_EDGE_DIGITS = range(3, 18)
# From here on a number's whole digits are too many to read, and it gets an exponent.
_LARGEST_WRITTEN_IN_FULL = 1e15
# `calendar` counts the months from January of this year.
_EPOCH_YEAR = 1970
_MONTHS_IN_YEAR = 12
_POOLED = "(all others)"
# A longer list in `by` holds one column's values, and not columns.
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Segment(Result):
    """The calibration in one segment.

    Attributes
    ----------
    name : str
        The value, the range or the period that its rows share.
    rows, positives : int
        The number of its rows, and of the events among them.
    population : float
        The sum of their population weights.
    predicted, observed : float
        The mean probability, and the event rate.
    interval : tuple of float
        The 95% interval of the event rate.
    predicted_over_observed : float
        The ratio of the two. It is NaN where there is no event.
    alert_rate : float
        The share of the segment's population that is flagged.
    """

    name: str
    rows: int
    positives: int
    population: float
    predicted: float
    observed: float
    interval: Interval
    predicted_over_observed: float
    alert_rate: float


@dataclass(frozen=True)
class Segments:
    """A division of rows into segments, of which some may be empty."""

    #: For each row, its segment's position in `names`.
    codes: Ints
    names: list[str]
    #: The column that they come from, if it has a name.
    column: str | None = None

    def measure(self, ranked: RankedRows, decision: Decision) -> tuple[Segment, ...]:
        """Compare the probabilities with the outcomes in each segment that has any weight."""
        flagged = flagged_rows(ranked, decision.threshold)
        segments = []
        for code, name in enumerate(self.names):
            is_inside = self.codes == code
            rows = ranked.rows.take(is_inside)
            weight = rows.population_weight()
            if not weight.any():
                continue
            predicted = float(np.average(ranked.p[is_inside], weights=weight))
            observed = float(np.average(rows.y, weights=weight))
            segment = Segment(
                name=name,
                rows=len(rows),
                positives=rows.positives,
                population=float(weight.sum()),
                predicted=predicted,
                observed=observed,
                interval=event_rate_interval(rows),
                predicted_over_observed=predicted / observed if observed else np.nan,
                alert_rate=float(np.average(flagged[is_inside], weights=weight)),
            )
            segments.append(segment)
        return tuple(segments)


@dataclass(frozen=True)
class Division:
    """How a column is divided. No segment is named by a value that may not be shown."""

    column: str | None
    #: Beyond so many distinct values, they are pooled.
    most: int = _MOST_SEGMENTS
    #: Whether the column is known to hold ids, however few of them these rows have.
    holds_ids: bool = False
    #: For made-up rows, whose counts prove nothing, the texts of the values that may be shown.
    shown: Collection[str] | None = None
    #: Whether spellings such as web and WEB make one segment, as they make one category.
    joins_variants: bool = False

    def segments(self, values: Array, weight: Floats | None = None) -> Segments:
        """Divide the rows. With a `weight`, the ranges and the ranks are the population's."""
        is_missing = checks.is_missing(values)
        present_weight = np.ones(len(values)) if weight is None else weight
        present_codes, names = self._divide(values[~is_missing], present_weight[~is_missing])
        missing_code = len(names)
        codes = np.full(len(values), missing_code)
        codes[~is_missing] = present_codes
        return Segments(codes, [*names, "(missing)"], self.column)

    def _divide(self, values: Array, weight: Floats) -> tuple[Ints, list[str]]:
        """Return each value's segment, and the segments' names. No value is missing."""
        if len(values) == 0:
            return np.empty(0, np.intp), []
        if holds_dates(values):
            seconds, _ = read_time(values, len(values))
            return self._divide_dates(seconds, weight)
        if _holds_numbers(values) and not self.holds_ids and len(np.unique(values)) > self.most:
            edges = _inner_edges(values.astype(float), weight)
            if len(edges):
                return np.searchsorted(edges, values, "right"), self._name_ranges(values, edges)
        return self._by_category(values, weight)

    def _divide_dates(self, seconds: Floats, weight: Floats) -> tuple[Ints, list[str]]:
        """Divide dates by the shortest unit that gives few enough periods, or in bands of years."""
        for unit in ("day", "week", "month"):
            periods, codes = np.unique(calendar(seconds, unit), return_inverse=True)
            if len(periods) <= self.most:
                names = [period_name(period, unit) for period in periods.tolist()]
                return _with_small_ones_pooled(codes, names)
        years = _EPOCH_YEAR + calendar(seconds, "month") // _MONTHS_IN_YEAR
        # The years are divided as any numbers are. They are no ids, whatever the column's name.
        codes, names = Division(None, self.most)._divide(years, weight)  # noqa: SLF001
        return codes, [name.replace("under", "before").replace("over", "later") for name in names]

    def _name_ranges(self, values: Array, edges: Floats) -> list[str]:
        """Name the ranges. One of whole numbers is named by its first and its last."""
        names = _range_names(edges)
        if not _are_whole(values) or np.abs(edges).max() >= _LARGEST_WRITTEN_IN_FULL:
            return names
        starts = [int(edge) for edge in edges]
        for position, (start, next_start) in enumerate(itertools.pairwise(starts), start=1):
            last = next_start - 1
            names[position] = f"{start}" if last == start else f"{start} to {last}"
        # The first range has ten rows, so if it holds a single number, they all share that.
        lowest = starts[0] - 1
        if values.min() == lowest and (self.shown is None or str(lowest) in self.shown):
            names[0] = str(lowest)
        return names

    def _by_category(self, values: Array, weight: Floats) -> tuple[Ints, list[str]]:
        """Give the commonest values a segment each, and pool the rest."""
        codes, categories = Column("by", values).categories()
        if self.joins_variants:
            codes = _with_variants_joined(self.column or "", codes, categories)
        rows = np.bincount(codes)
        commonest_first = np.argsort(-np.bincount(codes, weight), kind="stable")
        kept = commonest_first[rows[commonest_first] >= disclosure.LEAST_ROWS].tolist()

        are_numbers = _holds_numbers(values)
        if self._are_ids(categories, kept, are_numbers):
            kept = kept[: self.most]
            names = [disclosure.id_stand_in(rank) for rank in range(1, len(kept) + 1)]
        else:
            if self.shown is not None:
                kept = [code for code in kept if categories[code] in self.shown]
            kept = kept[: self.most]
            kept.sort(key=lambda code: float(categories[code]) if are_numbers else categories[code])
            names = [categories[code] for code in kept]

        segment_of_category = np.full(len(categories), len(kept))
        segment_of_category[kept] = range(len(kept))
        return segment_of_category[codes], [*names, _POOLED]

    def _are_ids(self, categories: list[str], common: list[int], are_numbers: bool) -> bool:
        if self.holds_ids:
            return True
        if not are_numbers:
            return disclosure.holds_ids(self.column, len(categories))
        # Amounts that are mostly 0 have many values too, so only the common ones count.
        are_short = all(disclosure.is_short(float(categories[code])) for code in common)
        return disclosure.holds_ids(self.column, len(common)) or not are_short


@dataclass(frozen=True)
class ByColumns:
    """The columns that `by` stands for. Without any, it is false."""

    #: Each column's values by its name, which is None for values that came without one.
    columns: dict[str | None, Any]
    #: The columns that were declared as the id or the group.
    id_columns: tuple[str | None, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.columns)

    @classmethod
    def of(cls, by: Any, X: Any = None) -> "ByColumns":
        """Read one column, a list of columns, a mapping or a table. Names are looked up in X."""
        if isinstance(by, ByColumns):
            return by
        if by is None:
            return cls({})
        if (frame := frames.as_frame(by)) is not None:
            return cls({str(name): frame.get_column(name) for name in frame.columns})
        if isinstance(by, Mapping):
            return cls({str(name): _looked_up(values, X) for name, values in by.items()})

        columns: dict[str | None, Any] = {}
        for given in _listed_columns(by, X):
            values = _looked_up(given, X)
            name = getattr(values, "name", None)
            name = name if isinstance(name, str) and name else None
            if name in columns and not isinstance(given, str):
                raise InputError(
                    "The columns in by need different names.",
                    'Pass a mapping, as in by={"age": ages, "region": regions}.',
                )
            columns[name] = values
        return cls(columns)

    def take(self, mature: MatureRows) -> "ByColumns":
        """Keep the rows that are not pending."""
        columns = {name: mature.take(values, "by") for name, values in self.columns.items()}
        return replace(self, columns=columns)

    def at(self, positions: Ints) -> "ByColumns":
        """Keep the rows at these positions."""
        columns = {name: checks.as_array(part)[positions] for name, part in self.columns.items()}
        return replace(self, columns=columns)

    def check_lengths(self, row_count: int) -> None:
        """Refuse a column that doesn't have one value for each of so many rows."""
        for name, values in self.columns.items():
            if name is None and _may_be_names(values) and len(values) != row_count:
                raise _no_table_for(values[0])
            called = display_name(values, "by" if name is None else f"by[{name!r}]")
            checks.one_per_row(checks.as_array(values), row_count, called)


def _listed_columns(by: Any, X: Any) -> list[Any]:
    """Tell a list of columns, or of their names, from the list of one column's values."""
    if not isinstance(by, list | tuple):
        return [by]
    if (len(by) <= _MOST_COLUMNS and any(np.ndim(item) > 0 for item in by)) or not by:
        return list(by)
    names = frames.column_names(X)
    if names is None or not _may_be_names(by):
        return [by]
    are_values = len(by) == frames.count_rows(X) and not set(by) <= set(names)
    return [by] if are_values else list(by)


def _may_be_names(by: Any) -> bool:
    is_short_list = isinstance(by, list | tuple) and 0 < len(by) <= _MOST_COLUMNS
    return is_short_list and all(isinstance(item, str) for item in by)


def _looked_up(name_or_values: Any, X: Any) -> Any:
    if isinstance(name_or_values, str) and frames.as_frame(X) is None:
        raise _no_table_for(name_or_values)
    return frames.column_or_values(X, name_or_values)


def _no_table_for(name: str) -> InputError:
    return InputError(
        f"by has no value for each row, and there is no table in which to find a column {name!r}.",
        f"Pass the columns themselves, as in by=table[[{name!r}]].",
    )


def marked_if_ids(by: Any, *id_columns: str | None) -> ByColumns:
    """Return `by` for `read_segments`, with any of these columns marked as ids."""
    return replace(ByColumns.of(by), id_columns=id_columns)


def read_segments(
    by: Any, rows: Rows, row_count: int, index: Ints | None = None
) -> tuple[Segments, ...]:
    """Divide rows by their values in each column of `by`.

    A column must have `row_count` values, of which only those at `index` are used if that is given.
    They belong to `rows`. Missing values make a segment of their own.
    """
    by = ByColumns.of(by)
    by.check_lengths(row_count)
    divided = []
    for name, column in by.columns.items():
        values = checks.as_array(column) if index is None else checks.as_array(column)[index]
        refuse_target_by_values(name, values, rows)
        # A mapping may give a column of ids another name.
        own_name = getattr(column, "name", None)
        holds_ids = any(known in by.id_columns for known in (name, own_name) if known is not None)
        if _holds_numbers(values) and not holds_ids and _are_whole(values):
            # Ranges of such numbers would mean nothing, and their edges would be ids.
            holds_ids = disclosure.holds_named_ids(name, len(np.unique(values)))
        if rows.groups is not None and not holds_ids:
            _, codes = np.unique(values.astype(str), return_inverse=True)
            holds_ids = disclosure.are_same_ids(codes, rows.groups)
        division = Division(name, holds_ids=holds_ids, joins_variants=not holds_ids)
        divided.append(division.segments(values))
    return tuple(divided)


def _with_variants_joined(column: str, codes: Ints, categories: list[str]) -> Ints:
    """Give each row the code of its category's commonest spelling."""
    counts: Counter[str] = Counter()
    for category, rows in zip(categories, np.bincount(codes).tolist(), strict=False):
        counts[category] += rows
    groups = variant_groups(column, counts) or []
    usual = {spelling: group[0] for group in groups for spelling in group}
    code_of = {category: code for code, category in enumerate(categories)}
    joined: Ints = np.array([code_of[usual.get(text, text)] for text in categories])[codes]
    return joined


def holds_dates(values: Array) -> bool:
    """Tell whether some values, of which none is missing, are dates."""
    return values.dtype.kind == "M" or isinstance(values[0], dt.date)


def _holds_numbers(values: Array) -> bool:
    return values.dtype.kind in "iuf"


def _are_whole(numbers: Array) -> bool:
    return np.array_equal(numbers, np.round(numbers), equal_nan=True)


def _with_small_ones_pooled(codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
    """Pool the segments that have too few rows to be named."""
    is_small = np.bincount(codes) < disclosure.LEAST_ROWS
    return np.where(is_small[codes], len(names), codes), [*names, _POOLED]


def _inner_edges(values: Floats, weight: Floats) -> Floats:
    """Return rounded edges between ranges of about equal weight. Ties may leave fewer, or none."""
    is_finite = np.isfinite(values)
    inner_values = disclosure.without_extremes(values[is_finite])
    if inner_values is None:
        return np.empty(0)
    shares = np.arange(1, _RANGE_COUNT) / _RANGE_COUNT
    tenths = np.quantile(inner_values, shares, weights=weight[is_finite], method="inverted_cdf")
    edges = np.unique(disclosure.rounded(tenths[tenths > inner_values.min()]))
    return np.asarray(edges[edges > values.min()])


def _range_names(edges: Floats) -> list[str]:
    """Name the ranges around these edges. The outer two are open, since their ends are extremes."""
    texts = edge_texts(edges)
    between = [f"{low} to {high}" for low, high in itertools.pairwise(texts)]
    return [f"under {texts[0]}", *between, f"{texts[-1]} and over"]


def edge_texts(edges: Any) -> list[str]:
    """Write the edges of ranges with as few digits as tell them apart."""
    for digits in _EDGE_DIGITS:
        texts = [_edge_text(edge, digits) for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return texts


def _edge_text(edge: float, digits: int) -> str:
    """Write a number with so many significant digits, or with all its whole ones if it has more."""
    if 10**digits <= abs(edge) < _LARGEST_WRITTEN_IN_FULL:
        return f"{edge:.0f}"
    return f"{edge:.{digits}g}"
