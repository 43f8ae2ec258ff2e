"""Rows given as dicts, encoded without a table."""

import datetime as dt
import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._core.time.moments import seconds_of
from rareodds._features.columns import CELL_ERRORS, Column, bad_cell, category_text
from rareodds._features.feature import Feature, NewCategoriesWarning
from rareodds._features.frames import InputColumns
from rareodds._features.history.mismatch import require_history
from rareodds._features.missing_values import NewMissingValuesWarning
from rareodds._features.spellings.feature_column import BOOLEAN_WORDS
from rareodds._features.spellings.numeric_dates import seconds_of_number
from rareodds._support.errors import InputError, quoted_list

Record = Mapping[str, Any]

# What some records hold that training did not, by the feature's name: its new categories, or an
# empty set if it has a new missing value. A plain dict costs a single record the least time.
_NewValues = dict[str, set[str]]

# Up to this many rows, a pandas table is read sooner by its cells than by its columns.
_FEW_ROWS = 16


def as_records(X: Any) -> Sequence[Record] | None:
    """Return one dict, or a list of them, as a list. Return None for any other X."""
    # One of SciPy's sparse formats is a dict too, but it has a shape.
    if isinstance(X, dict) and not hasattr(X, "shape"):
        return [X]
    if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
        return X
    return None


def few_rows_as_records(X: Any, needed_names: frozenset[str]) -> Sequence[Record] | None:
    """Return the rows of a short pandas table as records. Return None for any other X."""
    if not hasattr(X, "iloc") or X.ndim != 2 or not 0 < len(X) <= _FEW_ROWS:
        return None
    if X.shape[1] < 2:
        # pandas may take a lone column's cells through floats, which would round large integers.
        return None
    names = X.columns.tolist()
    distinct_names = set(names)
    if len(distinct_names) < len(names) or not needed_names <= distinct_names:
        # Reading it as a table gives the error that suits a table.
        return None
    return [dict(zip(names, row, strict=True)) for row in X.to_numpy(object).tolist()]


def columns_of_records(records: Sequence[Record], names: Sequence[str]) -> dict[str, list[Any]]:
    """Return the list of the records' values for each of these keys, which all must have."""
    for position, record in enumerate(records):
        _require_keys(record, names, position)
    return {name: [record[name] for record in records] for name in names}


def table_of(records: Sequence[Record], input_columns: InputColumns) -> Any:
    """Return the records as the kind of table that a user's own learner was fitted on."""
    return input_columns.table(columns_of_records(records, input_columns.names or []))


def _require_keys(record: Record, names: Sequence[str], position: int) -> None:
    """Refuse a record that lacks a key. A missing value is None, and an absent key a mistake."""
    if not isinstance(record, dict):
        raise InputError(
            f"Record {position + 1} is a {type(record).__name__}, so its values have no names.",
            "Pass every record as a dict.",
        )
    absent = [name for name in names if name not in record]
    if absent:
        require_history(names, record)
        raise InputError(
            f"Record {position + 1} lacks {quoted_list(absent)}, which the model needs. It has "
            f"{quoted_list(list(record)) or 'no key'}.",
            "Give every key, with None for a missing value.",
        )


class RecordReader:
    """Gives each record the numbers that `Feature.encode` gives to a table's row.

    A web service spends its time here, so the usual values are dealt with first and without NumPy.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        # Each feature, with whether it is a number, and the numbers that stand for a missing one.
        self._readings = [
            (feature, feature.kind == "number", feature.spelling.missing_numbers)
            for feature in features
        ]
        self.names = frozenset(feature.name for feature in features)

    def rows(self, records: Sequence[Record], report: bool) -> list[list[float]]:
        """Return the records' matrix rows. If `report`, warn of values that training never had."""
        new_values: _NewValues = {}
        rows = [self._row(record, position, new_values) for position, record in enumerate(records)]
        if new_values and report:
            _warn_of_new_values(self._features, new_values)
        return rows

    def _row(self, record: Record, position: int, new_values: _NewValues) -> list[float]:
        row: list[float] = []
        try:
            for feature, is_number, marks in self._readings:
                value = record[feature.name]
                # Only NaN differs from itself.
                if (
                    is_number
                    and type(value) in (float, int)
                    and value == value
                    and value not in marks
                ):
                    row.append(float(value))
                else:
                    row += _encode_value(feature, value, position, new_values)
        except (LookupError, *CELL_ERRORS) as error:
            # The keys are checked only after a failure, so that good records don't pay for it.
            _require_keys(record, [feature.name for feature in self._features], position)
            if isinstance(error, InputError):
                raise
            raise bad_cell(f"In record {position + 1}, {feature.name!r}", error) from error
        return row


def _encode_value(
    feature: Feature, value: Any, position: int, new_values: _NewValues
) -> Sequence[float]:
    """Return the matrix columns of one value of the record at `position`, and note if it is new."""
    if type(value) is str and feature.categories:
        code = feature.category_index.by_text.get(value)
        if code is not None:
            return (float(code),)
    # A tuple may name a category, but it is no number and no date.
    if not isinstance(value, Hashable) or (isinstance(value, tuple) and feature.kind != "category"):
        raise InputError(
            f"In record {position + 1}, {feature.name!r} holds a {type(value).__name__}.",
            "A record holds one value for each key. Pass a list of records, or a table.",
        )
    if checks.is_blank(value):
        return _encode_missing_value(feature, new_values)
    if feature.kind == "category":
        return _encode_category(feature, category_text(value), new_values)
    if feature.kind == "datetime":
        seconds = _seconds_of_usual_date(feature, value)
        if math.isfinite(seconds) and seconds not in feature.spelling.missing_seconds:
            return feature.date_parts(seconds)
    elif feature.stored_as == "boolean" and not feature.spelling.missing_marks:
        number = BOOLEAN_WORDS.get(str(value).lower())
        if number is not None:
            return (number,)
    numbers = _encode_as_column(feature, value, position)
    if feature.typical and math.isnan(numbers[0]):
        # Text such as "nan" turns out to be missing only once it is read.
        return _encode_missing_value(feature, new_values)
    return numbers


def _seconds_of_usual_date(feature: Feature, value: Any) -> float:
    """Return a date's whole seconds since 1970, or NaN if it takes a column to read it."""
    if isinstance(value, dt.datetime):
        # Without the microseconds, the nanoseconds can't round up to the next second.
        return seconds_of(value.replace(microsecond=0)) // 1
    if isinstance(value, dt.date | np.datetime64):
        return seconds_of(value) // 1
    if feature.has_numeric_dates:
        if type(value) in (float, int) and value not in feature.spelling.missing_numbers:
            return seconds_of_number(float(value), feature.stored_as)
        return math.nan
    if isinstance(value, str):
        spelling = feature.spelling
        return (
            math.nan
            if spelling.is_missing_mark(value)
            else float(spelling.date_style.seconds_of(value))
        )
    return seconds_of(value) // 1


def _encode_missing_value(feature: Feature, new_values: _NewValues) -> Sequence[float]:
    """Return NaN in each matrix column, or the typical value if training had no missing one."""
    if feature.typical:
        new_values.setdefault(feature.name, set())
        return feature.typical
    return [math.nan] * feature.width


def _encode_category(feature: Feature, text: str, new_values: _NewValues) -> Sequence[float]:
    """Return a category's code, or its lift and share if the feature is target-encoded."""
    code = feature.category_index.position(text)
    if feature.rates is not None:
        return feature.rates.lift_and_share(code)
    if code is not None:
        return (float(code),)
    if feature.complete:
        new_values.setdefault(feature.name, set()).add(text)
    return (math.nan,)


def _encode_as_column(feature: Feature, value: Any, position: int) -> list[float]:
    """Encode a value of an unusual type as a column of one row, just as a table's would be."""
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    dtype = "timedelta64[us]" if isinstance(value, dt.timedelta) else None
    column = Column(feature.name, np.array([value], dtype))
    # An error then gives the record's number, and not always row 1.
    with checks.rows_at(np.array([position])):
        matrix_columns, _ = feature.encode(column)
    return [float(matrix_column.item()) for matrix_column in matrix_columns]


def _warn_of_new_values(features: Sequence[Feature], new_values: _NewValues) -> None:
    """Warn once for each feature with new categories, and once for all new missing values."""
    for feature in features:
        new_categories = new_values.get(feature.name)
        if new_categories:
            warnings.warn(NewCategoriesWarning.of(feature, sorted(new_categories)), stacklevel=2)
    newly_missing = [name for name, categories in new_values.items() if not categories]
    if newly_missing:
        warnings.warn(NewMissingValuesWarning.of(newly_missing), stacklevel=2)
