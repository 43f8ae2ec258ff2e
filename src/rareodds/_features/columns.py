"""One column of any library, read as numbers, as times or as text."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._core.errors import InputError, plain
from rareodds._core.rows import read_time
from rareodds._core.types import Array, Floats, Ints

FeatureKind = Literal["number", "category", "datetime", "unused"]

_KINDS: dict[str, FeatureKind] = {"M": "datetime", "U": "category", "S": "category"}


def level_text(value: Any) -> str:
    """The text that names a category, so that 7, 7.0 and "7" are one level."""
    if type(value) is str:
        return value
    value = plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and value % 1 == 0:
        return str(int(value))
    return str(value)


@dataclass(frozen=True)
class Column:
    """A named Narwhals series or flat NumPy array."""

    name: str
    values: Any

    def kind(self) -> FeatureKind:
        """How the column is best read."""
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
            return _KINDS.get(array.dtype.kind, "number")
        present = [value for value in array if not checks.is_blank(value)]
        if all(
            isinstance(value, int | float | Decimal | np.number | np.bool_) for value in present
        ):
            return "number"
        return "datetime" if all(isinstance(value, dt.date) for value in present) else "category"

    def stored_as(self) -> str:
        """For a column that reads as numbers: "boolean", "duration", or nothing."""
        if isinstance(self.values, nw.Series) and self.values.dtype.is_numeric():
            return ""
        array = checks.as_array(self.values)
        if array.dtype.kind == "m":
            return "duration"
        first = next((value for value in array if not checks.is_blank(value)), None)
        return "boolean" if isinstance(first, bool | np.bool_) else ""

    def numbers(self) -> Array:
        """The values as numbers, with NaN for what is missing. Durations are seconds."""
        values = self.values
        if isinstance(values, nw.Series) and values.dtype.is_numeric() and values.null_count():
            # Arrow refuses to round a large whole number, and gives floats with NaN unasked.
            rounds = values.dtype.is_integer() and values.implementation.is_pyarrow()
            values = values if rounds else values.cast(nw.Float64)
        array = checks.as_array(values)
        if array.dtype.kind == "m":
            return np.asarray(array / np.timedelta64(1, "s"))
        return array if array.dtype.kind in "biuf" else checks.numbers(array, self._called)

    def seconds(self) -> Floats:
        """Whole seconds since 1970 in UTC, with NaN for what is missing."""
        array = checks.as_array(self.values)
        missing = checks.is_missing(array)
        if array.dtype.kind == "M":
            return np.where(missing, np.nan, array.astype("datetime64[s]").astype(np.int64))
        filled = np.where(missing, "1970-01-01", array.astype(object))
        seconds, dated = read_time(filled, len(array), self._called)
        if len(array) and not dated:
            raise InputError(f"{self._called} held dates in training.", "Pass dates, not numbers.")
        return np.where(missing, np.nan, np.floor(seconds))

    def levels(self, verbatim: bool = False) -> tuple[Ints, list[str]]:
        """Each row's position among some values, -1 if missing, and those values as text.

        Text is trimmed, and missing if it is blank, unless it is wanted `verbatim`.
        """
        codes, distinct = self._factorized()
        blank = [checks.is_blank(v) and not (verbatim and isinstance(v, str)) for v in distinct]
        names = ["" if gone else level_text(v) for v, gone in zip(distinct, blank, strict=True)]
        if any(blank):
            codes = np.where(np.array([*blank, True])[codes], -1, codes)
        return codes, names if verbatim else [name.strip() for name in names]

    def _factorized(self) -> tuple[Ints, list[Any]]:
        native = self.values.to_native() if isinstance(self.values, nw.Series) else self.values
        if hasattr(native, "factorize") and native.dtype == "category":
            return native.array.codes.astype(np.intp), native.array.categories.tolist()
        if hasattr(native, "factorize"):
            codes, distinct = native.factorize()
            return codes, distinct.tolist()
        if not isinstance(native, np.ndarray):
            return _dictionary(self.values)
        seen: dict[str | None, int] = {}
        cells = native.tolist()
        texts = (
            v if type(v) is str else None if checks.is_blank(v) else level_text(v) for v in cells
        )
        codes = np.fromiter((seen.setdefault(text, len(seen)) for text in texts), np.intp)
        return codes, list(seen)

    @property
    def _called(self) -> str:
        return f"Column {self.name!r}"


def _dictionary(series: Any) -> tuple[Ints, list[Any]]:
    """A Polars or Arrow series as codes and their values."""
    import pyarrow as pa

    # Arrow has no integers this wide.
    wide = series.dtype in (nw.Int128, nw.UInt128)
    values = (series.cast(nw.String) if wide else series).to_arrow()
    if pa.types.is_null(values.type):
        return np.full(len(values), -1), []
    coded = values.dictionary_encode()
    codes = coded.indices.cast(pa.int64()).fill_null(-1) if coded.null_count else coded.indices
    return codes.to_numpy().astype(np.intp, copy=False), coded.dictionary.to_pylist()
