"""Rows and columns of whatever X is, without changing its types."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from rareodds._core import checks
from rareodds._features.columns import CELL_ERRORS, Column, category_text
from rareodds._support.errors import InputError, unknown_column
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array, Ints

# So many rows are enough to tell a column from a series that was worked out from it.
_COMPARED_ROWS = 1000


def as_frame(X: Any) -> "nw.DataFrame[Any] | None":
    """Wrap a pandas, Polars or Arrow table in Narwhals. Return None for any other X."""
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X has columns of the same name. {error}", "Rename them.") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError(
            "X is a lazy table, whose rows are not in memory.",
            "Collect it first, or use the command line.",
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def indexable(X: Any) -> Any:
    """Return X itself if its rows can be selected, and else the nearest thing whose rows can."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, np.ndarray | list | tuple) or as_frame(X) is not None or _is_series(X):
        return X
    array = np.asarray(X)
    if array.ndim == 0:
        raise InputError(
            f"X is a {type(X).__name__}, which has no rows.", "Pass a table or an array of rows."
        )
    return array


def _is_series(X: Any) -> bool:
    return isinstance(nw.from_native(X, pass_through=True, allow_series=True), nw.Series)


def _is_pandas(X: Any) -> bool:
    """Tell a pandas table or series, without importing pandas."""
    return hasattr(X, "iloc")


def count_rows(X: Any) -> int:
    """Return the number of X's rows."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, index: Ints) -> Any:
    """Return the rows at these ascending positions. If that is all of them, X is not copied."""
    if len(index) == count_rows(X):
        return X
    if isinstance(X, list | tuple):
        return [X[row] for row in index]
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[index]
    if _is_pandas(X) or type(X).__module__ == "pyarrow.lib":
        return X.take(index)
    return nw.from_native(X, allow_series=True)[index].to_native()


def column_names(X: Any) -> list[str] | None:
    """Return the columns' names as text.

    Return None if X is no table, or if its names are all numbers, as pandas' default ones are.
    """
    frame = as_frame(X)
    if frame is None or not any(isinstance(name, str) for name in frame.columns):
        return None
    return list(map(str, frame.columns))


def default_names(count: int) -> list[str]:
    """Return the names that columns go by where X has none: x0, x1 and so on."""
    return [f"x{position}" for position in range(count)]


def select(X: Any, positions: list[int]) -> Any:
    """Return the table's columns at these positions."""
    if _is_pandas(X):
        return X.iloc[:, positions]
    return nw.from_native(X)[:, positions].to_native()


def with_column(X: Any, position: int, values: Any) -> Any:
    """Return a copy of a table or a matrix, with other values in one column."""
    if _is_pandas(X):
        copy = X.copy()
        copy.isetitem(position, values)
        return copy
    frame = as_frame(X)
    if frame is not None:
        if not isinstance(values, nw.Series):
            values = nw.new_series(frame.columns[position], values, backend=frame.implementation)
        return frame.with_columns(values).to_native()
    copy = np.array(X, object) if isinstance(X, list | tuple) else X.copy()
    copy[:, position] = values
    return copy


def named_columns(X: Any, names: Iterable[str]) -> dict[str, Any]:
    """Return those of the named columns that X has, as Narwhals series."""
    frame = as_frame(X)
    if frame is None:
        return {}
    present = set(frame.columns)
    return {name: frame.get_column(name) for name in names if name in present}


def column_or_values(X: Any, name_or_values: Any) -> Any:
    """Return X's column if the argument is a name, and else the argument itself."""
    if not isinstance(name_or_values, str):
        return name_or_values
    name = name_or_values
    columns = named_columns(X, [name])
    if name not in columns:
        raise unknown_column(name, column_names(X) or [], "X")
    return columns[name]


def source_column(values: Any, X: Any) -> str | None:
    """Return a series' name, unless X shows that the column of that name holds something else.

    The result of a sum such as ``np.log(X["amount"])`` keeps its column's name.
    """
    name = getattr(values, "name", None)
    if not isinstance(name, str) or not name:
        return None
    column = named_columns(X, [name]).get(name)
    if column is None:
        return name
    in_table = checks.as_array(column.head(_COMPARED_ROWS)).tolist()
    given = checks.as_array(values)[:_COMPARED_ROWS].tolist()
    # As text, missing values equal each other.
    return name if list(map(str, in_table)) == list(map(str, given)) else None


def check_lengths(X: Any, label_count: int) -> None:
    """Refuse features and labels of different lengths."""
    row_count = count_rows(X)
    if row_count != label_count:
        # scikit-learn's estimator checks look for "inconsistent numbers of samples".
        raise InputError(
            f"X has {row_count:,} rows and y has {label_count:,}: inconsistent numbers of samples, "
            f"so row {min(row_count, label_count) + 1} has no partner.",
            "Pass one label per row.",
        )


@dataclass(frozen=True)
class InputColumns(Picklable):
    """The number of X's columns, their names and their types, as far as it has them."""

    width: int | None = None
    names: list[str] | None = None
    #: A table or matrix of X's library and types, with no rows.
    empty: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, X: Any) -> "InputColumns":
        """Read the number and the names of X's columns. `typed_as` adds their types."""
        if len(getattr(X, "shape", ())) == 2:
            return cls(X.shape[1], column_names(X))
        if isinstance(X, list | tuple) and len(X) > 0 and isinstance(X[0], list | tuple):
            return cls(len(X[0]))
        return cls()

    @property
    def columns(self) -> list[str]:
        """The columns' names, or the default ones where X has none."""
        return self.names or default_names(self.width or 0)

    def typed_as(self, X: Any) -> "InputColumns":
        """Return these columns with X's library and types, so that they can build such tables."""
        if not hasattr(X, "shape") or self.width is None:
            return self
        # Unlike a slice, a selection keeps none of the rows' memory alive.
        return replace(self, empty=take(X, np.empty(0, np.intp)))

    def table(self, columns: dict[str, list[Any]]) -> Any:
        """Build a table like that of training from lists of values, with None for a missing one."""
        if self.empty is None:
            raise InputError(
                "This model takes no records: it does not know the types of its columns.",
                "Pass a table, or fit it again.",
            )
        empty_table = nw.from_native(self.empty)
        series_by_name = {}
        # A table's own name for a column need not be text.
        for (name, values), native_name in zip(columns.items(), empty_table.columns, strict=True):
            template = empty_table.get_column(native_name)
            try:
                series_by_name[native_name] = _series_like(template, values)
            except (*CELL_ERRORS, nw.exceptions.NarwhalsError) as error:
                raise InputError(
                    f"The records' {name!r} can't be read ({error}).",
                    f"Give values that suit its type in training, {template.dtype}.",
                ) from None
        return nw.from_dict(series_by_name).to_native()

    def with_values(self, X: Any, name: str, values: Array) -> Any:
        """Return a copy of X in which one column holds these values, in its type of training."""
        # A table with names may have its columns in another order than in training.
        names_in_X = column_names(X) if self.names else None
        position = (names_in_X or self.columns).index(name)

        empty_table = as_frame(self.empty)
        frame = None if empty_table is None else as_frame(X)
        if empty_table is None or frame is None:
            if isinstance(X, np.ndarray) and X.dtype.kind in "biu":
                # A matrix of integers could hold neither fractions nor NaN.
                X = X.astype(float)
            return with_column(X, position, values)

        template = empty_table.get_column(empty_table.columns[self.columns.index(name)])
        cells = [None if checks.is_blank(cell) else cell for cell in values.tolist()]
        series = _series_like(template, cells)
        if _is_pandas(X):
            # The bare array, since pandas would align a series by its index.
            return with_column(X, position, series.to_native().array)
        return with_column(X, position, series.alias(frame.columns[position]))


def _series_like(template: Any, values: list[Any]) -> Any:
    """Build a Narwhals series of these values, in the template's library and type."""
    dtype = template.dtype
    if dtype in (nw.Datetime, nw.Date):
        return _date_series_like(template, values)
    if dtype.is_numeric() and not all(type(value) is int for value in values):
        return _float_series_like(template, values)
    if _is_pandas(template.to_native()):
        return _pandas_series_like(template, values)
    return nw.new_series(template.name, values, dtype, backend=template.implementation)


def _date_series_like(template: Any, values: list[Any]) -> Any:
    """Build a series of dates in the template's time zone and unit."""
    seconds = Column("date", np.array(values, object)).seconds()
    moments = (seconds * 1e6).astype("datetime64[us]")
    series = nw.new_series(template.name, moments, backend=template.implementation)
    time_zone = getattr(template.dtype, "time_zone", None)
    if time_zone:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(time_zone)
    return series.cast(template.dtype)


def _float_series_like(template: Any, values: list[Any]) -> Any:
    """Build a series of floats even for a template of integers, which may hold no such values."""
    dtype = template.dtype if template.dtype.is_float() else nw.Float64
    numbers = checks.numbers(values, "A key")
    series = nw.new_series(template.name, numbers, dtype, backend=template.implementation)
    return series.fill_nan(None)


def _pandas_series_like(template: Any, values: list[Any]) -> Any:
    """Build a series through pandas itself, since only its type holds training's categories."""
    native = template.to_native()
    dtype = native.dtype
    if dtype == "category":
        # A category is matched by its text, so that "7" is 7.
        by_text = {category_text(category): category for category in dtype.categories}
        values = [None if value is None else by_text.get(category_text(value)) for value in values]
    series_class = type(native)
    series = series_class(values, dtype=object, name=template.name)
    if native.dtype == bool and series.hasnans:
        # NumPy's booleans can't be missing.
        dtype = "boolean"
    return nw.from_native(series.astype(dtype), series_only=True)
