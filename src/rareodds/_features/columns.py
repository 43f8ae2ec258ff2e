"""One column of any library, read as numbers, as dates or as categories."""

import datetime as dt
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._core.time.date_styles import DateStyle
from rareodds._core.time.moments import read_time_and_scale
from rareodds._features.matrices import has_nan
from rareodds._support.errors import InputError, python_value
from rareodds._support.types import Array, Floats, Ints

FeatureKind = Literal["number", "category", "datetime", "unused"]

#: The code of a missing value. As an index it picks the last entry, so a lookup table with one
#: entry for each category only needs a further entry at its end.
MISSING_CODE = -1

# By NumPy's letter for a kind of type. Any other plain type is read as numbers.
_KIND_BY_DTYPE: dict[str, FeatureKind] = {"M": "datetime", "U": "category", "S": "category"}
_NUMBER_TYPES = (int, float, Decimal, np.number, np.bool_)
# Beyond a float's largest power of ten, writing out a decimal's digits could take any time.
_MAX_EXPONENT = 308

#: What reading a cell may raise, such as a list, an endless integer or a signalling NaN.
CELL_ERRORS = (ArithmeticError, TypeError, ValueError)


def category_text(value: Any) -> str:
    """Return the text that names a value's category, so that 7, 7.0 and "7" are one category."""
    if type(value) is str:
        return value
    value = python_value(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal) and (value.is_infinite() or value.adjusted() > _MAX_EXPONENT):
        raise ValueError(f"{value!r} is too large to name a category")
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return str(value)


def bad_cell(where: str, error: Exception) -> InputError:
    """Describe a cell that could not be read. `where` names its column."""
    return InputError(
        f"{where} holds a value that can't be read ({error}).",
        "Give one number, text or date in each cell, or None for a missing value.",
    )


@contextmanager
def naming_bad_cells(name: str) -> Iterator[None]:
    """Turn what Python or a library raises over a column's cell into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except CELL_ERRORS as error:
        raise bad_cell(f"Column {name!r}", error) from error


@dataclass(frozen=True)
class Column:
    """A named Narwhals series or flat NumPy array."""

    name: str
    values: Any

    def kind(self) -> FeatureKind:
        """Decide how the column is read: by its type if that tells, and else by its values."""
        if isinstance(self.values, nw.Series):
            dtype = self.values.dtype
            if dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration):
                return "number"
            if dtype in (nw.Datetime, nw.Date):
                return "datetime"
            if dtype in (nw.String, nw.Categorical, nw.Enum):
                return "category"
            if dtype.is_nested():
                raise InputError(
                    f"Column {self.name!r} holds lists or records, which can't be features.",
                    "Flatten it into plain columns, or drop it.",
                )
        array = checks.as_array(self.values)
        if array.dtype.kind != "O":
            return _KIND_BY_DTYPE.get(array.dtype.kind, "number")
        with naming_bad_cells(self.name):
            present = [value for value in array if not checks.is_blank(value)]
        if all(isinstance(value, _NUMBER_TYPES) for value in present):
            return "number"
        if all(isinstance(value, dt.date) for value in present):
            return "datetime"
        return "category"

    @property
    def has_codes(self) -> bool:
        """Whether it is a pandas column of categories, which holds a code for each row."""
        return hasattr(self._native, "factorize") and self._native.dtype.name == "category"

    def stored_as(self) -> str:
        """Say what a column that is read as numbers holds: "boolean", "duration", or else ""."""
        if isinstance(self.values, nw.Series) and self.values.dtype.is_numeric():
            return ""
        array = checks.as_array(self.values)
        if array.dtype.kind == "m":
            return "duration"
        first_value = next((value for value in array if not checks.is_blank(value)), None)
        return "boolean" if isinstance(first_value, bool | np.bool_) else ""

    def numbers(self) -> Array:
        """Return the values as numbers, with NaN for what is missing. Durations are seconds."""
        values = self.values
        if isinstance(values, nw.Series) and _holds_numpy_numbers(native := self._native):
            # Counting the missing values through pandas would take longer than all the rest.
            array = native.to_numpy()
            # Other libraries give doubles for a column with missing values, so pandas must too.
            needs_doubles = array.dtype != np.float64 and has_nan(array)
            return np.asarray(array, float if needs_doubles else None)
        if isinstance(values, nw.Series) and values.dtype.is_numeric() and values.null_count():
            # Arrow refuses a cast that rounds a large integer, and gives floats with NaN unasked.
            is_arrow_integer = values.dtype.is_integer() and values.implementation.is_pyarrow()
            if not is_arrow_integer:
                values = values.cast(nw.Float64)
        array = checks.as_array(values)
        if array.dtype.kind == "m":
            return np.asarray(array / np.timedelta64(1, "s"))
        if array.dtype.kind in "biuf":
            return array
        return checks.numbers(array, self._display_name)

    def seconds(self) -> Floats:
        """Return the dates as whole seconds since 1970 in UTC, with NaN for what is missing."""
        with naming_bad_cells(self.name):
            return self.seconds_in_style(DateStyle())

    def seconds_in_style(self, style: DateStyle) -> Floats:
        """Do as `seconds`, and read text in the order and the century that this style gives."""
        array = checks.as_array(self.values)
        missing = checks.is_missing(array)
        if array.dtype.kind == "M":
            return np.where(missing, np.nan, array.astype("datetime64[s]").astype(np.int64))
        # `read_time` refuses missing values, so any date stands in for them meanwhile.
        filled = np.where(missing, "1970-01-01", array.astype(object))
        seconds, scale = read_time_and_scale(filled, len(array), self._display_name, style)
        if len(array) > 0 and not scale.dated:
            raise InputError(
                f"{self._display_name} held dates in training, but here it holds numbers.",
                "Pass dates, not numbers.",
            )
        if style.order is not None and scale.date_order not in (None, style.order):
            # Other rows from the same source would fit both orders, and be misread in silence.
            raise InputError(
                f"{self._display_name} had its dates in the order {style.order} in training, but "
                f"here they are in the order {scale.date_order}.",
                "Pass dates, or write them as 2025-01-31.",
            )
        return np.where(missing, np.nan, np.floor(seconds))

    def categories(self, verbatim: bool = False) -> tuple[Ints, list[str]]:
        """Return a code for each row, and the text of the category that each code stands for.

        A missing value has `MISSING_CODE`. Text is trimmed, and missing if it is blank, unless it
        is wanted `verbatim`. The list may hold a text twice, or one that no row has.
        """
        with naming_bad_cells(self.name):
            return self._categories(verbatim)

    def _categories(self, verbatim: bool) -> tuple[Ints, list[str]]:
        codes, distinct_values = self._factorize()
        names = []
        missing_codes = []
        for code, value in enumerate(distinct_values):
            is_verbatim_text = verbatim and isinstance(value, str)
            if not is_verbatim_text and checks.is_blank(value):
                names.append("")
                missing_codes.append(code)
            else:
                names.append(category_text(value))
        if missing_codes:
            is_missing = np.zeros(len(names) + 1, bool)
            is_missing[[*missing_codes, MISSING_CODE]] = True
            codes = np.where(is_missing[codes], MISSING_CODE, codes)
        if not verbatim:
            names = [name.strip() for name in names]
        return codes, names

    def _factorize(self) -> tuple[Ints, list[Any]]:
        """Return each row's code and the distinct values, in the quickest way for the library."""
        native = self._native
        if self.has_codes:
            return native.array.codes.astype(np.intp), native.array.categories.tolist()
        if hasattr(native, "factorize"):
            codes, distinct_values = native.factorize()
            return codes, distinct_values.tolist()
        if isinstance(native, np.ndarray):
            return _factorize_numpy(native)
        return _factorize_with_arrow(self.values)

    @property
    def _native(self) -> Any:
        """The library's own series, or the NumPy array."""
        return self.values.to_native() if isinstance(self.values, nw.Series) else self.values

    @property
    def _display_name(self) -> str:
        return f"Column {self.name!r}"


def _holds_numpy_numbers(series: Any) -> bool:
    """Tell whether a library's own series keeps plain numbers in a NumPy array."""
    dtype = getattr(series, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _factorize_numpy(array: Array) -> tuple[Ints, list[Any]]:
    """Return a NumPy array as codes and their texts, of which None is the missing value."""
    code_by_text: dict[str | None, int] = {}
    codes = []
    for cell in array.tolist():
        text: str | None
        if type(cell) is str:
            text = cell
        elif checks.is_blank(cell):
            text = None
        else:
            text = category_text(cell)
        codes.append(code_by_text.setdefault(text, len(code_by_text)))
    return np.array(codes, np.intp), list(code_by_text)


def _factorize_with_arrow(series: Any) -> tuple[Ints, list[Any]]:
    """Return a Polars or Arrow series as codes and their values."""
    import pyarrow as pa

    if series.dtype in (nw.Int128, nw.UInt128):
        # Arrow has no integers this wide.
        series = series.cast(nw.String)
    values = series.to_arrow()
    if pa.types.is_null(values.type):
        return np.full(len(values), MISSING_CODE), []
    encoded = values.dictionary_encode()
    codes = encoded.indices
    if encoded.null_count:
        codes = codes.cast(pa.int64()).fill_null(MISSING_CODE)
    return codes.to_numpy().astype(np.intp, copy=False), encoded.dictionary.to_pylist()
