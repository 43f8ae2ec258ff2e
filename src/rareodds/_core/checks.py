"""Turn users' numbers into float64 arrays, or say which row is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._support.errors import InputError, display_name, python_value
from rareodds._support.types import Array, Bools, Floats, Ints, Rate

# Where the rows that are being checked lie in their table, if they are only a part of it.
_positions: ContextVar[Ints | None] = ContextVar("positions", default=None)


@contextmanager
def rows_at(positions: Ints) -> Iterator[None]:
    """While checking part of a table, have messages name the rows of the whole."""
    token = _positions.set(positions)
    try:
        yield
    finally:
        _positions.reset(token)


def row_number(position: Any) -> int:
    """The number by which a message names the row at this position. Rows count from 1."""
    positions_in_table = _positions.get()
    if positions_in_table is not None:
        position = positions_in_table[position]
    return int(position) + 1


def as_array(values: Any) -> Array:
    """Convert a list, an array or any library's series to a NumPy array."""
    zone = getattr(getattr(values, "dtype", None), "tz", None)
    if zone is not None and hasattr(values, "dt"):
        # pandas would turn each time that has a zone into a Python object.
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
    # Looking at the distinct values first spares most columns a Python call for every row.
    if values.dtype.kind == "O" and any(map(is_blank, set(values))):
        return np.fromiter(map(is_blank, values), bool, len(values))
    return np.zeros(len(values), bool)


def is_blank(value: Any) -> bool:
    """Whether one value is a missing value."""
    if isinstance(value, str):
        return not value.strip()
    if value is None:
        return True
    # NaN and NaT differ from themselves, and pandas' NA answers a comparison with NA.
    equals_itself = value == value
    if isinstance(equals_itself, np.ndarray):
        return False
    return not isinstance(equals_itself, bool | np.bool_) or not equals_itself


def numbers(values: Any, name: str) -> Floats:
    """Convert to float64, with NaN for what is missing."""
    array = as_array(values)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    result = np.full(array.size, np.nan)
    for row, value in enumerate(array.ravel()):
        try:
            result[row] = np.nan if is_blank(value) else float(value)
        except (TypeError, ValueError, ArithmeticError) as error:
            is_too_large = isinstance(error, OverflowError)
            cell = "one too large for a float" if is_too_large else repr(python_value(value))
            raise InputError(
                f"{name} must hold numbers, but row {row_number(row)} has {cell}.",
                "Mend that value, or use another column.",
            ) from None
    return result.reshape(array.shape)


def require(good: Any, values: Array, rule: str, fix: str) -> None:
    """Refuse the first value that is not marked `good`, with the rule that it breaks and a fix."""
    if np.all(good):
        return
    if values.ndim == 0:
        raise InputError(f"{rule}, but it is {values.item()!r}.", fix)
    first_bad = np.unravel_index(np.argmin(good), values.shape)
    value = python_value(values[first_bad])
    problem = "is empty or NaN" if is_blank(value) else f"has {value!r}"
    raise InputError(f"{rule}, but row {row_number(first_bad[0])} {problem}.", fix)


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
    name = display_name(values, argument)
    array = numbers(values, name)
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        if np.isnan(array).any():
            fix = "Score those rows, or remove them first."
        else:
            fix = (
                "Divide percentages by 100. For raw margins, use the logit scale "
                '(Calibrator(scale="logit"), or --scale logit).'
            )
        rule = f"{name} must hold probabilities in [0, 1]"
        require((array >= 0) & (array <= 1), array, rule, fix)
    return array


def keep_rates(values: Any, argument: str, ignore: Bools | None = None) -> Rate:
    """Check one keep rate or one per row. Rows marked `ignore` are not read, and become 1."""
    name = display_name(values, argument)
    array = numbers(values, name)
    if array.ndim and ignore is not None:
        one_per_row(array, len(ignore), name)
        array = np.where(ignore, 1.0, array)
    fix = "Give the share of negatives that were kept, such as 0.01 for 1%."
    require((array > 0) & (array <= 1), array, f"{name} must lie in (0, 1]", fix)
    return array if array.ndim else float(array)


def amounts(values: Any, rows: int, argument: str) -> Floats:
    """Check weights or costs: one finite number of 0 or more per row."""
    name = display_name(values, argument)
    array = numbers(values, name)
    one_per_row(array, rows, name)
    rule = f"{name} must hold finite numbers of 0 or more"
    require(np.isfinite(array) & (array >= 0), array, rule, "Mend that row, or remove it first.")
    return array


def share(value: Any, name: str, *, closed: bool = False) -> float:
    """Check one number in (0, 1), or in (0, 1] if `closed`."""
    in_range = is_number(value) and (0 < value < 1 or (closed and value == 1))
    if not in_range:
        allowed = "(0, 1]" if closed else "(0, 1)"
        raise InputError(
            f"{name} must lie in {allowed}, but it is {python_value(value)!r}.",
            "Give it as a share, such as 0.1 for 10%.",
        )
    return float(value)


def positive(value: Any, name: str) -> float:
    """Check one finite number above 0."""
    if not (is_number(value) and 0 < value < np.inf):
        raise InputError(f"{name} can't be {python_value(value)!r}.", "Give a number above 0.")
    return float(value)


def is_number(value: Any) -> bool:
    """Tell a real number from a boolean and everything else."""
    return isinstance(value, Real) and not isinstance(value, bool)
