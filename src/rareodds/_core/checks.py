"""Turn users' numbers into float64 arrays, or say which row is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core.errors import InputError, called, plain
from rareodds._core.types import Array, Bools, Floats, Ints, Rate

_positions: ContextVar[Ints | None] = ContextVar("positions", default=None)


@contextmanager
def rows_at(positions: Ints) -> Iterator[None]:
    """While checking part of a table, have messages name the rows of the whole."""
    token = _positions.set(positions)
    try:
        yield
    finally:
        _positions.reset(token)


def row_number(at: Any) -> int:
    """The number by which a message names a row. Rows count from 1."""
    positions = _positions.get()
    return int(at if positions is None else positions[at]) + 1


def as_array(values: Any) -> Array:
    """Convert a list, an array or any library's series."""
    zone = getattr(getattr(values, "dtype", None), "tz", None)
    if zone is not None and hasattr(values, "dt"):
        # pandas would box each of these as an object.
        values = values.dt.tz_convert(None)
    elif isinstance(values, nw.Series):
        return as_array(values.to_native())
    elif hasattr(getattr(values, "type", None), "index_type"):
        # NumPy would read the nulls of Arrow's dictionary arrays as one of their values.
        values = values.cast(values.type.value_type)
    return np.asarray(values)


def is_missing(values: Array) -> Bools:
    """Mark None, NaN, NaT, pandas' NA and blank text."""
    if values.dtype.kind in "fmM":
        return np.asarray(np.isnan(values))
    if values.dtype.kind in "US":
        return np.asarray(np.strings.str_len(np.strings.strip(values)) == 0)
    if values.dtype.kind == "O":
        blank = {value for value in set(values) if is_blank(value)}
        if blank:
            return np.fromiter(map(is_blank, values), bool, len(values))
    return np.zeros(len(values), bool)


def is_blank(value: Any) -> bool:
    """Whether one value stands for nothing."""
    if isinstance(value, str):
        return not value.strip()
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same


def numbers(values: Any, name: str) -> Floats:
    """Convert to float64, with NaN for what is missing."""
    array = as_array(values)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    result = np.full(array.size, np.nan)
    for row, value in enumerate(array.ravel()):
        try:
            result[row] = np.nan if is_blank(value) else float(value)
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must hold numbers, but row {row_number(row)} has {plain(value)!r}.",
                "Mend that value, or use another column.",
            ) from None
    return result.reshape(array.shape)


def require(good: Any, values: Array, rule: str, fix: str) -> None:
    """Refuse the first row that breaks the rule."""
    if np.all(good):
        return
    if values.ndim == 0:
        raise InputError(f"{rule}, but it is {values.item()!r}.", fix)
    where = np.unravel_index(np.argmin(good), values.shape)
    value = plain(values[where])
    found = "is empty or NaN" if is_blank(value) else f"has {value!r}"
    raise InputError(f"{rule}, but row {row_number(where[0])} {found}.", fix)


def one_per_row(values: Array, rows: int, name: str) -> None:
    """Refuse anything but a flat array with a value for each row."""
    if values.ndim != 1:
        raise InputError(f"{name} has the shape {values.shape}.", "Pass one value per row.")
    if len(values) != rows:
        raise InputError(
            f"{name} has {len(values):,} values for {rows:,} rows, so row "
            f"{min(rows, len(values)) + 1} has no partner.",
            "Pass one value per row, in the same order.",
        )


def probabilities(values: Any, argument: str) -> Floats:
    """Check that every value lies in [0, 1]."""
    name = called(values, argument)
    array = numbers(values, name)
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        fix = (
            "Score those rows, or remove them first."
            if np.isnan(array).any()
            else "Divide percentages by 100. For raw margins, use the logit scale "
            '(Calibrator(scale="logit"), or --scale logit).'
        )
        rule = f"{name} must hold probabilities in [0, 1]"
        require((array >= 0) & (array <= 1), array, rule, fix)
    return array


def keep_rates(values: Any, argument: str, ignore: Bools | None = None) -> Rate:
    """Check one keep rate or one per row. Rows marked `ignore` are not read, and become 1."""
    name = called(values, argument)
    array = numbers(values, name)
    if array.ndim and ignore is not None:
        one_per_row(array, len(ignore), name)
        array = np.where(ignore, 1.0, array)
    fix = "Give the share of negatives that were kept, such as 0.01 for 1%."
    require((array > 0) & (array <= 1), array, f"{name} must lie in (0, 1]", fix)
    return array if array.ndim else float(array)


def amounts(values: Any, rows: int, argument: str) -> Floats:
    """Check weights or costs: one finite number of 0 or more per row."""
    name = called(values, argument)
    array = numbers(values, name)
    one_per_row(array, rows, name)
    rule = f"{name} must hold finite numbers of 0 or more"
    require(np.isfinite(array) & (array >= 0), array, rule, "Mend that row, or remove it first.")
    return array


def share(value: Any, name: str, *, closed: bool = False) -> float:
    """Check one number in (0, 1), or in (0, 1] if `closed`."""
    if not (is_number(value) and (0 < value < 1 or (closed and value == 1))):
        raise InputError(
            f"{name} must lie in (0, 1{']' if closed else ')'}, but it is {plain(value)!r}.",
            "Give it as a share, such as 0.1 for 10%.",
        )
    return float(value)


def positive(value: Any, name: str) -> float:
    """Check one finite number above 0."""
    if not (is_number(value) and 0 < value < np.inf):
        raise InputError(f"{name} can't be {plain(value)!r}.", "Give a number above 0.")
    return float(value)


def is_number(value: Any) -> bool:
    """Tell a real number from a boolean and everything else."""
    return isinstance(value, Real) and not isinstance(value, bool)
