"""Numbers as people write them."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

#: What stands for a missing value among numbers and dates, in lower case.
MISSING = ["", "na", "n/a", "nan", "null", "none", "nat", "<na>", "?", "-", "--", ".", "\\n"]
MISSING += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
# MySQL's and SAP's dates for none.
MISSING += [
    day + time for day in ("0000-00-00", "00.00.0000", "00/00/0000") for time in ("", " 00:00:00")
]

_SIGNS = "[$€£¥￥]"
_SPACES = " \u00a0\u202f'’"


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), "," if decimal == "." else r"\."
    grouped = "|".join(
        rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (group, f"[{_SPACES}]")
    )
    # In India the groups before the last have two digits.
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"(?:[0-9]+|{grouped}{lakhs})"
    fraction = rf"(?:{whole}{point}[0-9]*|{point}[0-9]+)"
    # The mark in 1.443e-01 groups no thousands.
    body = rf"(?:{whole}|(?:{fraction}|[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    money, unit = f"(?:{_SIGNS}[ \u00a0]?)?", f"(?:[ \u00a0]?(?:%|{_SIGNS}))?"
    return f"^(?:{money}[-+−]?{money}{body}{unit}|[-+]?(?i:inf|infinity))$"


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_COMPILED = {decimal: re.compile(pattern) for decimal, pattern in _PATTERNS.items()}


def decimals_that_fit(texts: Iterable[str]) -> set[str]:
    """The decimal marks under which every one of these cells is a number."""
    fits = {".", ","}
    for text in texts:
        fits = {mark for mark in fits if _COMPILED[mark].match(text)}
        if not fits:
            break
    return fits


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number: zeros in front, a phone's +, their end."""
    if not re.fullmatch("[-+]?[0-9]+", text):
        return False
    return (
        bool(re.match("[-+]?0[0-9]|[+][0-9]{8}", text)) or len(text) > 20 or abs(int(text)) >= 2**63
    )


def loses_digits(cells: pa.Array, values: pa.Array) -> bool:
    """Whether some cell spells out more whole digits than the 15 that every float holds."""
    large = cells.filter(pc.greater_equal(pc.abs(values), 1e15))
    return bool(
        pc.any(pc.match_substring_regex(large, "^[^.eE]*[0-9]{16}([.,][0-9]*)?\\s*$")).as_py()
    )


def tidy(cells: pa.Array) -> pa.Array:
    """Trim cells, narrow wide digits, bring an accountant's minus forward, and null the gaps."""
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
    return nulled(cells, pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))


def nulled(values: pa.Array, gaps: pa.Array) -> pa.Array:
    """The values with nulls in these places. Most batches have none, and are not copied."""
    return pc.if_else(gaps, None, values) if gaps.true_count else values


def parse_plain(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The quick way, for cells that are written as a program would. None if any is not."""
    try:
        parsed = pc.cast(cells, kind)
    except pa.ArrowInvalid:
        return None
    if pa.types.is_integer(kind):
        padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        return None if pc.any(padded).as_py() else parsed
    return nulled(parsed, pc.is_nan(parsed))


def parse(cells: pa.Array, kind: pa.DataType, decimal: str) -> tuple[pa.Array, pa.Array]:
    """Parse tidy cells. Returns the numbers, and a mask of the cells that are none of this kind."""
    fits = pc.match_substring_regex(cells, _PATTERNS[decimal])
    group = "," if decimal == "." else "."
    bare = pc.replace_substring_regex(cells, f"[{group}{_SPACES}%+]|{_SIGNS}", "")
    bare = pc.replace_substring(pc.replace_substring(bare, "−", "-"), decimal, ".")
    percent = pc.ends_with(cells, "%")
    if pa.types.is_integer(kind):
        fits = pc.and_(fits, pc.and_not(_fits_int64(bare), percent))
    parsed = pc.cast(pc.if_else(fits, bare, None), kind)
    if pc.any(pc.and_(fits, percent)).as_py():
        parsed = pc.if_else(percent, pc.divide(parsed, 100.0), parsed)
    return parsed, pc.invert(pc.fill_null(fits, True))


def _fits_int64(bare: pa.Array) -> pa.Array:
    short = pc.match_substring_regex(bare, r"^-?[0-9]{1,18}$")
    nineteen = pc.match_substring_regex(bare, r"^-?[0-9]{19}$")
    return pc.or_(short, pc.and_(nineteen, pc.less(pc.utf8_ltrim(bare, "-"), str(2**63))))
