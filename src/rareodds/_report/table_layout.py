"""Choosing how a table is laid out, so that no screen or sheet hides one of its numbers.

A table that is too wide is stacked: each row becomes a block, in which every cell repeats its
column's title. CSS can't ask whether a table fits, so its width is estimated here, in digits.
"""

import unicodedata

from rareodds._report.tables import Cell, PageTable

# So many digits fit across a phone of 375 pixels, and across a sheet of A4, in a wide font.
_PHONE_WIDTH = 41
_PAPER_WIDTH = 100
# No number is longer than this, so a longer word is a name, and may be broken anywhere.
_LONGEST_WORD = 18
# The style gives a column of such names, and that of the rows' titles, at least so much room.
_WIDTH_OF_NAMES = 11
# A sentence is hard to read on more lines than this, unless its column has the width below.
_MOST_LINES = 3
_WIDTH_OF_SENTENCES = 16
# The space between two columns.
_PADDING = 1


def stacking(table: PageTable) -> str:
    """Return the CSS class that stacks the table where it would not fit. It may be empty."""
    rows = [[Cell(title) for title in table.header], *table.rows]
    widths: dict[int, int] = {0: _WIDTH_OF_NAMES}
    for row in rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths.get(column, 0), *map(_least_width, (cell.text, cell.note)))
    width = sum(widths.values()) + _PADDING * (len(widths) - 1)
    if width > _PAPER_WIDTH:
        return "stacked"
    return "stacked-on-phone" if width > _PHONE_WIDTH else ""


def has_long_word(text: str) -> bool:
    """Tell whether the text holds a name that would push the other columns away if left whole."""
    return any(_width(word) > _LONGEST_WORD for word in text.split())


def _least_width(text: str) -> int:
    for_lines = min(_width(text) // _MOST_LINES, _WIDTH_OF_SENTENCES)
    if has_long_word(text):
        return max(for_lines, _WIDTH_OF_NAMES)
    return max([for_lines, *map(_width, text.split())])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
