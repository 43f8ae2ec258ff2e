"""Taking the table's values out of the messages that earlier releases stored in a model."""

import re

from rareodds._support.disclosure import WITHHELD

# In a quoted term such as 'home = boat', what follows the column's name. A long one was cut short.
_CATEGORY_OF_TERM = re.compile(r""" = .*?(?=, ['"]|, \.\.\.|: some rows| are collinear|$)""", re.S)
_SIMILAR_CATEGORIES = re.compile(r"has both .*, which count as different categories", re.S)


def without_values(code: str, message: str) -> str:
    """Return the message of a finding with this code, without any category that it quotes."""
    if code in ("separation", "collinear"):
        return _CATEGORY_OF_TERM.sub(f" = {WITHHELD}'", message)
    if code == "similar_categories":
        return _SIMILAR_CATEGORIES.sub("has two categories that are spelled nearly alike", message)
    return message
