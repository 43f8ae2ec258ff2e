"""What makes two spellings one value, in Python and in every engine."""

import re

#: What is trimmed from text: all that ``str.strip`` takes.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))

#: A number as any engine writes one. With so short an exponent, none can overflow.
NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$"
# From here on, neighbouring whole numbers share a double.
_INEXACT = 2.0**53


def number_in(text: str) -> float | None:
    """The number that trimmed text spells, unless a double can't tell it from the next."""
    number = float(text) if re.match(NUMBER, text) else None
    return number if number is not None and abs(number) < _INEXACT else None
