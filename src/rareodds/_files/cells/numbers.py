"""Numbers as people write them."""

import re
from collections.abc import Iterable
from enum import IntFlag, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._support.types import Ints

#: What stands for a missing value among numbers and dates, in lower case.
MISSING = ["", "na", "n/a", "nan", "null", "none", "nat", "<na>", "?", "-", "--", ".", "\\n"]
MISSING += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
# MySQL and SAP write a missing date as zeros.
MISSING += [
    day + time for day in ("0000-00-00", "00.00.0000", "00/00/0000") for time in ("", " 00:00:00")
]

# The commonest of those, made once because a wide table needs it for each column of each batch.
_USUAL_MISSING_MARKS = pa.array(["", "NA", "?"])
# Every float holds this many digits.
_FLOAT_DIGITS = 15
# A cast that fails is slow, so this many cells are tried first.
_TRIAL_CELLS = 100

_CURRENCY_SIGNS = "[$€£¥￥]"
_WHOLE = "^[-+]?[0-9]+$"
_STARTS_AS_CODE = "^([-+]?0[0-9]|[+][0-9]{8})"
_GROUP_SEPARATORS = " \u00a0\u202f'’"


def _pattern(decimal: str) -> str:
    """Return the regular expression for a number that has this decimal mark."""
    point, group = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = "|".join(
        rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (group, f"[{_GROUP_SEPARATORS}]")
    )
    # In India the groups before the last have two digits.
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"(?:[0-9]+|{grouped}{lakhs})"
    fraction = rf"(?:{whole}{point}[0-9]*|{point}[0-9]+)"
    # The mark in 1.443e-01 groups no thousands.
    body = rf"(?:{whole}|(?:{fraction}|[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    money, unit = f"(?:{_CURRENCY_SIGNS}[ \u00a0]?)?", f"(?:[ \u00a0]?(?:%|{_CURRENCY_SIGNS}))?"
    return f"^(?:{money}[-+−]?{money}{body}{unit}|[-+]?(?i:inf|infinity))$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_COMPILED = {decimal: re.compile(pattern) for decimal, pattern in _PATTERNS.items()}


def decimals_that_fit(texts: Iterable[str]) -> set[str]:
    """Return the decimal marks under which every one of these cells is a number."""
    fits = {".", ","}
    for text in texts:
        fits = {mark for mark in fits if _COMPILED[mark].match(text)}
        if not fits:
            break
    return fits


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number.

    That is their leading zeros, a phone number's +, or digits that 64 bits can't hold.
    """
    if not re.fullmatch(_WHOLE, text):
        return False
    return bool(re.match(_STARTS_AS_CODE, text)) or len(text) > 20 or abs(int(text)) >= 2**63


class Shape(IntFlag):
    """All that a number's spelling tells about its column's type."""

    #: It is a number if the decimal mark is a point, and if it is a comma.
    POINT = auto()
    COMMA = auto()
    #: It has a point or a comma, which may also group thousands.
    HAS_MARK = auto()
    #: It has only digits, and perhaps a sign.
    WHOLE = auto()
    #: It is such a number of which `is_code` holds.
    CODE = auto()
    #: It has more whole digits than a float holds.
    LONG = auto()


def shapes_of(cells: pa.Array) -> Ints:
    """Return the `Shape` of each tidy cell, or 0 for one that is no number."""

    def match(pattern: str) -> pa.Array:
        return pc.match_substring_regex(cells, pattern)

    fits_point, fits_comma = match(_PATTERNS["."]), match(_PATTERNS[","])
    is_number = np.asarray(pc.or_(fits_point, fits_comma))
    if not is_number.any():
        return np.zeros(len(cells), np.intp)
    is_whole = match(_WHOLE)
    is_too_long = pc.invert(_fits_int64(pc.ascii_ltrim(cells, "+")))
    masks = {
        Shape.POINT: fits_point,
        Shape.COMMA: fits_comma,
        Shape.HAS_MARK: match("[.,]"),
        Shape.WHOLE: is_whole,
        Shape.CODE: pc.and_(is_whole, pc.or_(match(_STARTS_AS_CODE), is_too_long)),
        Shape.LONG: match(f"^[^.eE]*[1-9][0-9]{{{_FLOAT_DIGITS},}}([.,][0-9]*)?$"),
    }
    shapes = sum(int(shape) * np.asarray(mask) for shape, mask in masks.items())
    return np.where(is_number, shapes, 0)


def any_long(values: pa.Array) -> bool:
    """Whether some of these numbers has more whole digits than a float holds."""
    sizes = np.abs(values.to_numpy(zero_copy_only=False).astype(float, copy=False))
    return bool((sizes >= 10**_FLOAT_DIGITS).any())


def tidy(cells: pa.Array) -> pa.Array:
    """Return the cells in a standard spelling, with nulls for missing values.

    Spaces and single quotes are trimmed, wide digits become ASCII, and an accountant's (5) or 5-
    becomes -5.
    """
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        # NFKC would also turn a power into a plain digit.
        wide = pc.match_substring_regex(cells, "[０-９]")
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    cells = pc.utf8_trim_whitespace(cells)
    for start, end, pattern, replacement in (
        ("'", "'", r"^'\s*(.*?)\s*'$", r"\1"),
        ("(", ")", r"^\((.*[0-9].*)\)$", r"-\1"),
        ("", "-", r"^([0-9][0-9., ]*)-$", r"-\1"),
    ):
        if pc.any(pc.and_(pc.starts_with(cells, start), pc.ends_with(cells, end))).as_py():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return with_nulls(cells, pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))


def with_nulls(values: pa.Array, is_missing: pa.Array) -> pa.Array:
    """Return the values with nulls where the mask is true. They are copied only if it ever is."""
    return pc.if_else(is_missing, None, values) if is_missing.true_count else values


def parse_plain(cells: pa.Array, arrow_type: pa.DataType, decimal: str = ".") -> pa.Array | None:
    """Quickly parse cells that are written as a program would, or return None if any is not."""
    if decimal == "," and pa.types.is_floating(arrow_type):
        # A point that groups thousands must make the cast fail.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    parsed = _cast(cells, arrow_type)
    if parsed is None:
        parsed = _cast(with_nulls(cells, pc.is_in(cells, _USUAL_MISSING_MARKS)), arrow_type)
    if parsed is None:
        return None
    if pa.types.is_integer(arrow_type):
        padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        return None if padded.true_count else parsed
    return with_nulls(parsed, pc.is_nan(parsed))


def _cast(cells: pa.Array, arrow_type: pa.DataType) -> pa.Array | None:
    try:
        if len(cells) > _TRIAL_CELLS:
            pc.cast(cells[:_TRIAL_CELLS], arrow_type)
        return pc.cast(cells, arrow_type)
    except pa.ArrowInvalid:
        return None


def parse(cells: pa.Array, arrow_type: pa.DataType, decimal: str) -> tuple[pa.Array, pa.Array]:
    """Parse tidy cells. Return the numbers, and a mask of the cells that don't fit the type."""
    fits = pc.match_substring_regex(cells, _PATTERNS[decimal])
    group = "," if decimal == "." else "."
    digits = pc.replace_substring_regex(
        cells, f"[{group}{_GROUP_SEPARATORS}%+]|{_CURRENCY_SIGNS}", ""
    )
    digits = pc.replace_substring(pc.replace_substring(digits, "−", "-"), decimal, ".")
    is_percentage = pc.ends_with(cells, "%")
    if pa.types.is_integer(arrow_type):
        fits = pc.and_(fits, pc.and_not(_fits_int64(digits), is_percentage))
    parsed = pc.cast(pc.if_else(fits, digits, None), arrow_type)
    if pc.any(pc.and_(fits, is_percentage)).as_py():
        parsed = pc.if_else(is_percentage, pc.divide(parsed, 100.0), parsed)
    return parsed, pc.invert(pc.fill_null(fits, True))


def _fits_int64(digits: pa.Array) -> pa.Array:
    """Return a mask of the cells that are whole numbers within 64 bits."""
    is_short = pc.match_substring_regex(digits, r"^-?[0-9]{1,18}$")
    has_19_digits = pc.match_substring_regex(digits, r"^-?[0-9]{19}$")
    return pc.or_(is_short, pc.and_(has_19_digits, pc.less(pc.utf8_ltrim(digits, "-"), str(2**63))))
