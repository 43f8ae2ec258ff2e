"""Findings about columns: ids, stray spellings, exposures, and columns that give the label away."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.rows import Rows
from rareodds._core.sampling import evenly_spaced_rows_of_each_class
from rareodds._features import frames
from rareodds._features.columns import Column
from rareodds._features.feature import Feature
from rareodds._features.history.names import HistoryColumn
from rareodds._features.schema import Schema
from rareodds._features.spellings.variants import folded
from rareodds._features.staleness.entities import stale_columns
from rareodds._support.errors import quoted_list
from rareodds._support.findings.columns import (
    EXPOSURE_IN_CLASSIFIER,
    EXPOSURE_NOT_NAMED,
    FOLLOWS_EXPOSURE,
    ID_COLUMN,
    LABEL_LEAK,
    SIMILAR_CATEGORIES,
)
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import STALE_COLUMNS_READ
from rareodds._support.types import Bools, Floats

# Enough to see a leak or an id, and few enough to cost nothing beside the fit.
_ROWS_PER_CLASS = 1500

# With fewer events, an honest column may set them apart by luck.
_LEAST_EVENTS = 20
# The same goes for the zeros among counts.
_LEAST_ZEROS = 20
# A row that expects more events than this has none in under a twentieth of the cases.
_MOST_MEDIAN_COUNT = 3
# A few thousand negatives can't prove a precision, so a leak may mark next to none of them.
_MOST_SHARE_OF_NEGATIVES = 5e-4
# A column gives the label away if it marks this share of the events by being filled in or empty.
_LEAK_RECALL_BY_MISSING = 0.3
# By its categories it must mark more, since some rare ones hold only events by luck.
_LEAK_RECALL_BY_CATEGORY = 0.5
# By its range it must mark nearly all, since a strong honest column puts many events far out.
_LEAK_RECALL_BY_RANGE = 0.9
# A category of fewer events may well have no negative among the rows that are looked at.
_LEAST_EVENTS_PER_CATEGORY = 10

# In fewer rows, an ordinary column of integers may have no value twice.
_LEAST_ROWS_FOR_ID = 200
# An id has at least so many different values for each row. A few may be repeated or missing.
_LEAST_DISTINCT_SHARE = 0.99
# Among the first rows, where those few may all lie, this share suffices.
_LEAST_DISTINCT_SHARE_AT_FIRST = 0.5
# Text that so many rows share can be learnt from, however rare the column's other values are.
_LEAST_ROWS_TO_LEARN_FROM = 10
# A name that ends in a word such as "id" or "key", starts with "id", or is just "index" or "row".
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|key|uuid|guid|nbr|nr|no|number)[\W_\d]*$|^(?i:id)[\W_]|[a-z](ID|Id)$"
    r"|^[\W_]*(?i:index|index_level|idx|row|row_?num|row_index|unnamed)[\W_\d]*$"
)
# "id" may be joined to a word, as in "customerid". But many ordinary words end so too.
_JOINED_ID_NAME = re.compile(r"(?i)[a-z]{2}id$")
_WORD_ENDING_IN_ID = re.compile(
    r"(?i)(aid|oid|(?<!jo)bid|acid|fluid|liquid|lipid|solid|valid|grid|hybrid|humid|rapid|rigid"
    r"|covid|pyramid|(?<![a-z])arid)$"
)
# A column that counts the rows has a range of at most so many times their number. Rows may be
# missing from the table, such as those that are pending or set aside for a test.
_MOST_RANGE_PER_ROW = 2
# Times and measurements may rise in even steps too. Only their names or sizes tell them apart.
_MEASURE_NAME = re.compile(
    r"(?i)time|date|epoch|amount|price|depth|distance"
    r"|(^|[\W_])(t|ts|at|ms|age|(second|minute|hour|day|week|month|year|cent)s?)($|[\W_])"
)
# The seconds from 1970 to the years 2001 and 2100.
_EARLIEST_TIMESTAMP = 1e9
_LATEST_TIMESTAMP = 4.1e9

# Whole names, in lower case and without separators. "duration" and "years" alone mean too much
# else, and "credit_exposure" is money.
_TIME_UNIT = "(time|years?|yrs?|months?|weeks?|days?)"
_EXPOSURE_NAME = re.compile(
    rf"(earned|policy|risk|total|log|ln)?(exposures?|expos?)(in)?{_TIME_UNIT}?"
    rf"|(person|patient|member|policy|vehicle|car|earned|earnedcar|insured|risk)(years|yrs|months)"
    rf"|(person|patient)(time|days)|p(years|yrs)|{_TIME_UNIT}(atrisk|exposed|ofexposure)"
)
# A bare "exposure" whose median is above a year's days is more likely an amount of money.
_BARE_EXPOSURE_NAME = re.compile("(total)?(exposures?|expos?)")
_MOST_MEDIAN_OF_BARE_EXPOSURE = 366
# With fewer values, a column is a yes or no, or a kind of contract that settles the exposure.
_LEAST_VALUES_OF_EXPOSURE = 5
# Rounding keeps a transform's rank correlation below 1. Honest features stay far below this.
_LEAST_CORRELATION_OF_TRANSFORM = 0.99

_NO_COLUMNS = "It needs a table of columns, and not a sparse matrix or raw text."


def screen(X: Any, rows: Rows, schema: Schema) -> list[Finding]:
    """Return at most one finding for each feature, from a few thousand of the rows.

    The rows' keep rates must be those at which they stand for the population.
    """
    if sparse.issparse(X):
        return []
    chosen = evenly_spaced_rows_of_each_class(rows.y, _ROWS_PER_CLASS)
    matrix = schema.transform(frames.take(X, chosen))
    y = rows.y[chosen]
    weight = rows.population_weight()[chosen]
    exposure = None if rows.exposure is None else rows.exposure[chosen]
    may_show_leak = rows.needs_negatives or _has_zeros_everywhere(rows)
    ids = []
    if _may_hold_ids(matrix, schema):
        ids = find_ids(X, schema, float(np.where(rows.y, 1, 1 / rows.keep_rate).sum()))
    findings = []
    stale = stale_columns(schema, X)
    if stale:
        findings.append(STALE_COLUMNS_READ.finding(columns=quoted_list(stale, len(stale))))
    for matrix_column, (feature, part) in enumerate(schema.matrix_columns):
        # A date is judged by its first matrix column, the seconds. A history's column holds only
        # what was known before its row, so it is no leak however well it marks the events.
        if part == 0 and feature.name not in stale and not HistoryColumn.parse(feature.name):
            values = np.asarray(matrix[:, matrix_column], float)
            finding = _finding_about_leak(feature, values, y, weight) if may_show_leak else None
            finding = finding or _finding_about(feature, is_id=feature.name in ids)
            finding = finding or _finding_about_exposure(feature, values, exposure)
            if finding is not None:
                findings.append(finding)
    return findings


def obstacle_to_finding_leaks(X: Any, rows: Rows, schema: Schema | None) -> str | None:
    """Say why `screen` can't tell that a column gives the outcome away, or None if it can."""
    if schema is None or sparse.issparse(X):
        return _NO_COLUMNS
    if rows.positives < _LEAST_EVENTS:
        return f"It needs at least {_LEAST_EVENTS} rows with events."
    if not (rows.needs_negatives or _has_zeros_everywhere(rows)):
        return "It needs counts that are often 0."
    return None


def obstacle_to_finding_ids(X: Any, rows: Rows, schema: Schema | None) -> str | None:
    """Say why `screen` can't tell every kind of id from a feature, or None if it can."""
    if schema is None or sparse.issparse(X):
        return _NO_COLUMNS
    if len(rows) < _LEAST_ROWS_FOR_ID:
        return f"It needs at least {_LEAST_ROWS_FOR_ID} rows."
    return None


def _may_hold_ids(matrix: Any, schema: Schema) -> bool:
    """Tell from some encoded rows whether X is worth searching for ids, which takes longer."""
    if any(not feature.complete for feature in schema.categorical_features):
        return True
    first_rows = np.asarray(matrix[:_LEAST_ROWS_FOR_ID], float)
    return any(
        _are_distinct_and_whole(values, _LEAST_DISTINCT_SHARE_AT_FIRST) for values in first_rows.T
    )


def _has_zeros_everywhere(rows: Rows) -> bool:
    """Tell whether these counts are so low that any honest value of a column would have zeros."""
    has_enough = len(rows) - rows.positives >= _LEAST_ZEROS
    return has_enough and bool(np.median(rows.outcome[rows.y]) <= _MOST_MEDIAN_COUNT)


def _finding_about_leak(
    feature: Feature, values: Floats, y: Bools, weight: Floats
) -> Finding | None:
    evidence = _evidence_of_leak(feature, values, y, weight)
    return None if evidence is None else LABEL_LEAK.finding(column=feature.name, evidence=evidence)


def _finding_about(feature: Feature, is_id: bool) -> Finding | None:
    """Return the gravest finding about a feature's own values, if there is any."""
    if is_id:
        return ID_COLUMN.finding(column=feature.name)
    similar = _similar_categories(feature)
    if similar is not None:
        first, second = similar
        return SIMILAR_CATEGORIES.finding(column=feature.name, first=first, second=second)
    return None


def _evidence_of_leak(feature: Feature, values: Floats, y: Bools, weight: Floats) -> str | None:
    """Say how the feature's values give the label away, or return None if they don't."""
    if y.sum() < _LEAST_EVENTS or y.all():
        return None

    def marks_only_events(marked: Bools, least_recall: float) -> bool:
        share_of_negatives = weight[marked & ~y].sum() / weight[~y].sum()
        recall = marked[y].mean()
        return bool(recall >= least_recall and share_of_negatives <= _MOST_SHARE_OF_NEGATIVES)

    missing = np.isnan(values)
    # Where the list of categories is not complete, NaN also stands for the rare ones.
    if missing.any() and feature.complete:
        for marked, state in ((~missing, "filled in"), (missing, "empty")):
            if marks_only_events(marked, _LEAK_RECALL_BY_MISSING):
                return f"it is {state} for {marked[y].mean():.0%} of the events and for no negative"

    values_of_negatives = values[~y & ~missing]
    if feature.kind == "category":
        events_per_category = np.bincount(values[y & ~missing].astype(int))
        common_among_events = np.flatnonzero(events_per_category >= _LEAST_EVENTS_PER_CATEGORY)
        marked = np.isin(values, np.setdiff1d(common_among_events, values_of_negatives))
        if marks_only_events(marked, _LEAK_RECALL_BY_CATEGORY):
            return f"{marked[y].mean():.0%} of the events have a value that no negative has"
    elif len(values_of_negatives) > 0:
        for marked in (values > values_of_negatives.max(), values < values_of_negatives.min()):
            if marks_only_events(marked, _LEAK_RECALL_BY_RANGE):
                return f"{marked[y].mean():.0%} of the events lie beyond every negative"
    return None


def _finding_about_exposure(
    feature: Feature, values: Floats, exposure: Floats | None
) -> Finding | None:
    """Return a finding if the feature seems to be an exposure. Only counts have `exposure`."""
    if feature.kind != "number":
        return None
    if exposure is not None and np.ptp(exposure) > 0:
        is_transform = _rank_alike(values, exposure)
        return FOLLOWS_EXPOSURE.finding(column=feature.name) if is_transform else None
    if not _looks_like_exposure(feature.name, values):
        return None
    entry = EXPOSURE_IN_CLASSIFIER if exposure is None else EXPOSURE_NOT_NAMED
    return entry.finding(column=feature.name)


def _looks_like_exposure(name: str, values: Floats) -> bool:
    letters = re.sub(r"[\W_]", "", name.lower())
    if not _EXPOSURE_NAME.fullmatch(letters):
        return False
    present = values[np.isfinite(values)]
    if len(np.unique(present)) < _LEAST_VALUES_OF_EXPOSURE:
        return False
    is_bare = _BARE_EXPOSURE_NAME.fullmatch(letters) is not None
    return not is_bare or bool(np.median(present) <= _MOST_MEDIAN_OF_BARE_EXPOSURE)


def _rank_alike(values: Floats, exposure: Floats) -> bool:
    """Tell whether both put the rows in nearly the same order, or in the opposite one."""
    is_present = ~np.isnan(values)
    ranks = []
    for column in (values[is_present], exposure[is_present]):
        _, codes, rows_per_value = np.unique(column, return_inverse=True, return_counts=True)
        if len(rows_per_value) < _LEAST_VALUES_OF_EXPOSURE:
            return False
        # Tied rows share their mean rank.
        ranks.append((np.cumsum(rows_per_value) - rows_per_value / 2)[codes])
    return bool(abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) >= _LEAST_CORRELATION_OF_TRANSFORM)


def find_ids(X: Any, schema: Schema, population_rows: float) -> list[str]:
    """Return the features that only identify the rows, or count them. No label is read.

    X may be a sample, in the table's order, of a population with so many rows.
    """
    if sparse.issparse(X):
        return []
    ids = []
    for feature, column in zip(schema.features, schema.columns(X), strict=True):
        if feature.kind == "category":
            is_id = _is_text_id(feature, column)
        else:
            is_plain_number = feature.kind == "number" and not feature.stored_as
            is_id = is_plain_number and _is_numeric_id(column, population_rows)
        if is_id and not HistoryColumn.parse(feature.name):
            ids.append(feature.name)
    return ids


def _is_named_like_id(name: str) -> bool:
    if _ID_NAME.search(name):
        return True
    is_ordinary = _WORD_ENDING_IN_ID.search(name) or _MEASURE_NAME.search(name)
    return _JOINED_ID_NAME.search(name) is not None and not is_ordinary


def _is_text_id(feature: Feature, column: Column) -> bool:
    """Tell whether there are too many categories to list, and next to none occurs twice."""
    if feature.complete:
        return False
    # Such a feature lists only categories that are repeated.
    if not feature.categories:
        return True
    codes, _ = column.categories()
    rows_per_category = np.bincount(codes[codes >= 0])
    if np.count_nonzero(rows_per_category) < _LEAST_DISTINCT_SHARE * len(codes):
        return False
    return _is_named_like_id(column.name) or rows_per_category.max() < _LEAST_ROWS_TO_LEARN_FROM


def _is_numeric_id(column: Column, population_rows: float) -> bool:
    """Tell whether whole numbers, nearly all distinct, are named like an id or count the rows."""
    if len(column.values) < _LEAST_ROWS_FOR_ID:
        return False
    # The first rows rule out nearly every column, at no cost.
    first_values = Column(column.name, column.values[:_LEAST_ROWS_FOR_ID]).numbers()
    if not _are_distinct_and_whole(first_values, _LEAST_DISTINCT_SHARE_AT_FIRST):
        return False
    values = column.numbers()
    present = values[np.isfinite(values)]
    if _is_named_like_id(column.name) or _counts_rows(column.name, present, population_rows):
        return _are_distinct_and_whole(values, _LEAST_DISTINCT_SHARE)
    return False


def _are_distinct_and_whole(values: Floats, least_distinct_share: float) -> bool:
    present = values[np.isfinite(values)]
    if (present != np.floor(present)).any():
        return False
    return len(np.unique(present)) >= least_distinct_share * len(values)


def _counts_rows(name: str, values: Floats, population_rows: float) -> bool:
    """Tell whether the values rise by about 1 with nearly each row of the population."""
    if _MEASURE_NAME.search(name) or _EARLIEST_TIMESTAMP <= values[0] <= _LATEST_TIMESTAMP:
        return False
    is_dense = np.ptp(values) < _MOST_RANGE_PER_ROW * population_rows
    return bool(is_dense and (np.diff(values) > 0).mean() >= _LEAST_DISTINCT_SHARE)


def _similar_categories(feature: Feature) -> tuple[str, str] | None:
    """Return two categories that differ only in letter case, a last full stop or Unicode form."""
    if not feature.complete:
        # Among very many categories, such as ids, letter case may well count.
        return None
    first_spellings: dict[str, str] = {}
    for category in feature.categories:
        first_spelling = first_spellings.setdefault(folded(category), category)
        if first_spelling != category:
            return first_spelling, category
    return None
