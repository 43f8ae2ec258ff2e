"""What makes two spellings one value, in Python and in every engine."""

import re

_LAST_UNICODE_SPACE = 0x3000
#: What is trimmed from text: all that ``str.strip`` takes.
SPACES = "".join(filter(str.isspace, map(chr, range(_LAST_UNICODE_SPACE + 1))))

#: The orders in which a date may give its day, its month and its year.
DATE_ORDERS = ("dmy", "mdy", "ymd")

#: A number as any engine writes one. With so short an exponent, none can overflow.
NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$"
# From here on, neighbouring whole numbers share a double.
_EXACT_INTEGER_LIMIT = 2.0**53


def number_in(text: str) -> float | None:
    """The number that trimmed text spells, unless a double can't tell it from the next."""
    if not re.match(NUMBER, text):
        return None
    number = float(text)
    return number if abs(number) < _EXACT_INTEGER_LIMIT else None
