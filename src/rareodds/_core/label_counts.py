"""The one reading of labels: which values are the same label, and which are no label at all.

Arrays, files and Spark each count their distinct values in their own way, and hand them to
`LabelCounts`. Monitoring matches values to a model's labels by `label_key`, and the query that
samples a table spells the same rules out in SQL.
"""

import re
from collections import Counter
from typing import Any

from rareodds._core.checks import is_blank
from rareodds._support.errors import python_value

#: The texts that stand for no label. "None" and "-" may well name a class, so they are not here.
EMPTY_LABELS = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>")
#: A column with more different values than this is no target, and counting them would be slow.
MAX_CLASSES = 10_000


def unquoted(text: str) -> str:
    """Text without the spaces and the single quotes around it."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1].strip()
    return text


def label_key(value: Any) -> Any:
    """What two values share if they are the same label. None for a value that is no label.

    Letter case, spaces and quotes don't count, and numbers match by value: ``"1.0"`` is 1 and True.
    """
    value = python_value(value)
    if is_blank(value):
        return None
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return _key_of_text(unquoted(text).casefold())


def _key_of_text(text: str) -> Any:
    """The number or the boolean that the text spells, None for no label, and else the text."""
    # A whole number may end in a decimal point or comma and zeros.
    if re.fullmatch(r"[-+]?[0-9]+([.,]0*)?", text):
        return int(re.split("[.,]", text)[0])
    if re.fullmatch(r"[-+]?[0-9]*\.[0-9]+", text):
        return float(text)
    if text in EMPTY_LABELS:
        return None
    if text in ("true", "false"):
        return text == "true"
    return text


class LabelCounts:
    """How many rows have each label, and in which spellings."""

    def __init__(self) -> None:
        #: The number of rows that have no label.
        self.unlabelled = 0
        #: For each label's key, the number of rows with each spelling.
        self.spellings: dict[Any, Counter[Any]] = {}

    def add(self, value: Any, rows: int) -> None:
        """Count so many rows that hold this value."""
        key = label_key(value)
        if key is None:
            self.unlabelled += rows
        else:
            self.spellings.setdefault(key, Counter())[value] += rows

    def rows_with(self, key: Any) -> int:
        """The number of rows that have this label, in any spelling."""
        return self.spellings[key].total()

    def usual_spelling(self, key: Any) -> Any:
        """The commonest spelling of this label."""
        return self.spellings[key].most_common(1)[0][0]
