"""Keeping a spreadsheet from running a cell of text as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

_STARTS_LIKE_FORMULA = r"^[\s]*[=+\-@\t\r＝＋－＠]"
# A number may start with a sign too, and is harmless.
_NUMBER = r"^\s*[-+]?([0-9][0-9.,]*|[.,][0-9]+)?([eE][-+]?[0-9]+)?%?\s*$"


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    starts_like_formula = pc.match_substring_regex(cells, _STARTS_LIKE_FORMULA)
    is_formula = pc.and_not(starts_like_formula, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)


def escape_formula(text: str) -> str:
    """Put an apostrophe before the text if a spreadsheet would run it as a formula."""
    return str(escape_formulas(pa.array([text]))[0].as_py())
