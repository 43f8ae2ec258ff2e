"""Rows and columns of whatever X is, without changing its types."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from rareodds._core import checks
from rareodds._core.errors import InputError, unknown_column
from rareodds._core.types import Array, Ints
from rareodds._features.columns import Column, level_text


def as_frame(X: Any) -> "nw.DataFrame[Any] | None":
    """Wrap a pandas, Polars or Arrow table. None for anything else."""
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"X has columns of the same name. {error}", "Rename them.") from None
    if isinstance(frame, nw.LazyFrame):
        raise InputError("X is a lazy table.", "Collect it first, or use the command line.")
    return frame if isinstance(frame, nw.DataFrame) else None


def indexable(X: Any) -> Any:
    """X itself if its rows can be selected, and else the nearest thing whose rows can."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, np.ndarray | list | tuple) or as_frame(X) is not None or _is_series(X):
        return X
    array = np.asarray(X)
    if array.ndim == 0:
        raise InputError(f"X is a {type(X).__name__}.", "Pass a table or an array of rows.")
    return array


def _is_series(X: Any) -> bool:
    return isinstance(nw.from_native(X, pass_through=True, allow_series=True), nw.Series)


def count_rows(X: Any) -> int:
    """The number of rows."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, index: Ints) -> Any:
    """Select rows by their ascending positions."""
    if len(index) == count_rows(X):
        return X
    if isinstance(X, list | tuple):
        return [X[row] for row in index]
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[index]
    if hasattr(X, "iloc") or type(X).__module__ == "pyarrow.lib":
        return X.take(index)
    return nw.from_native(X, allow_series=True)[index].to_native()


def column_names(X: Any) -> list[str] | None:
    """The columns' names, as text. None if they are all numbers, as pandas' default ones are."""
    frame = as_frame(X)
    if frame is None or not any(isinstance(name, str) for name in frame.columns):
        return None
    return list(map(str, frame.columns))


def select(X: Any, positions: list[int]) -> Any:
    """These columns of a table."""
    return (
        X.iloc[:, positions] if hasattr(X, "iloc") else nw.from_native(X)[:, positions].to_native()
    )


def with_column(X: Any, at: int, values: Any) -> Any:
    """A copy of a table or a matrix with other values in one column."""
    if hasattr(X, "iloc"):
        copy = X.copy()
        copy.isetitem(at, values)
        return copy
    if (frame := as_frame(X)) is not None:
        if not isinstance(values, nw.Series):
            values = nw.new_series(frame.columns[at], values, backend=frame.implementation)
        return frame.with_columns(values).to_native()
    copy = np.array(X, object) if isinstance(X, list | tuple) else X.copy()
    copy[:, at] = values
    return copy


@dataclass(frozen=True)
class Header:
    """The number of X's columns and their names, as far as it has them."""

    width: int | None = None
    names: list[str] | None = None
    #: A table or matrix of X's library and types, with no rows.
    empty: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, X: Any) -> "Header":
        """Look at X."""
        if len(getattr(X, "shape", ())) == 2:
            return cls(X.shape[1], column_names(X))
        if isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple):
            return cls(len(X[0]))
        return cls()

    @property
    def columns(self) -> list[str]:
        """The names, or those that columns go by where X has none."""
        return self.names or [f"x{at}" for at in range(self.width or 0)]

    def typed_as(self, X: Any) -> "Header":
        """The header that can build tables like X."""
        if not hasattr(X, "shape") or self.width is None:
            return self
        # Unlike a slice, a selection keeps none of the rows' memory alive.
        return replace(self, empty=take(X, np.empty(0, np.intp)))

    def table(self, columns: dict[str, list[Any]]) -> Any:
        """Build a table from lists of values, with None for a missing one."""
        if self.empty is None:
            raise InputError(
                "This model takes no records: it was fitted by an earlier release.",
                "Pass a table, or fit it again.",
            )
        like = nw.from_native(self.empty)
        built = {}
        for (name, values), label in zip(columns.items(), like.columns, strict=True):
            try:
                built[label] = _series_like(like.get_column(label), values)
            except (ValueError, TypeError, nw.exceptions.NarwhalsError) as error:
                fix = f"Give values that suit its type in training, {like.get_column(label).dtype}."
                raise InputError(f"The records' {name!r} can't be read ({error}).", fix) from None
        return nw.from_dict(built).to_native()

    def with_values(self, X: Any, name: str, values: Array) -> Any:
        """A copy of X in which one column holds these values, in its type of training."""
        names = (column_names(X) if self.names else None) or self.columns
        if (like := as_frame(self.empty)) is None or (frame := as_frame(X)) is None:
            wide = X.astype(float) if isinstance(X, np.ndarray) and X.dtype.kind in "biu" else X
            return with_column(wide, names.index(name), values)
        cells = [None if checks.is_blank(cell) else cell for cell in values.tolist()]
        series = _series_like(like.get_column(like.columns[self.columns.index(name)]), cells)
        if hasattr(X, "iloc"):
            return with_column(X, names.index(name), series.to_native().array)
        return with_column(X, names.index(name), series.alias(frame.columns[names.index(name)]))


def _series_like(like: Any, values: list[Any]) -> Any:
    dtype = like.dtype
    if dtype in (nw.Datetime, nw.Date):
        moments = (Column("date", np.array(values, object)).seconds() * 1e6).astype("M8[us]")
        series = nw.new_series(like.name, moments, backend=like.implementation)
        if zone := getattr(dtype, "time_zone", None):
            series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return series.cast(dtype)
    if dtype.is_numeric() and not all(type(value) is int for value in values):
        dtype = dtype if dtype.is_float() else nw.Float64
        return nw.new_series(
            like.name, checks.numbers(values, "A key"), dtype, backend=like.implementation
        ).fill_nan(None)
    if hasattr(native := like.to_native(), "iloc"):
        # Only pandas' own type holds the categories of training.
        series = type(native)(values, dtype=object, name=like.name)
        kind = "boolean" if native.dtype == bool and series.hasnans else native.dtype
        if native.dtype == "category":
            # A category is matched by its text, so that "7" is 7.
            known = {level_text(level): level for level in native.dtype.categories}
            levels = [None if value is None else known.get(level_text(value)) for value in values]
            series = type(native)(levels, dtype=object, name=like.name)
        return nw.from_native(series.astype(kind), series_only=True)
    return nw.new_series(like.name, values, dtype, backend=like.implementation)


def named_columns(X: Any, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named columns that X has."""
    if (frame := as_frame(X)) is None:
        return {}
    present = set(frame.columns)
    return {name: frame.get_column(name) for name in names if name in present}


def column_or_values(X: Any, given: Any) -> Any:
    """X's column if a name is given, and else what is."""
    if not isinstance(given, str):
        return given
    if not (found := named_columns(X, [given])):
        raise unknown_column(given, column_names(X) or [], "X")
    return found[given]


def check_lengths(X: Any, labels: int) -> None:
    """Refuse features and labels of different lengths."""
    if (rows := count_rows(X)) != labels:
        raise InputError(
            f"X has {rows:,} rows and y has {labels:,}: inconsistent numbers of samples, so row "
            f"{min(rows, labels) + 1} has no partner.",
            "Pass one label per row.",
        )
