"""Reading numbers from text in a way that no locale can change.

A runtime's cast of text follows the locale of its process, and a German one reads "2.5" as 2. So
the text is first spelled without a decimal point, as "25e-1", which is the very same double.
"""

import math

from rareodds._core.spelling import NUMBER
from rareodds._export.onnx.graph import Tensor

# With more digits a number could leave the range of doubles, and casting it would fail.
_SHORT_ENOUGH = ".{1,200}"


def number_in(text: Tensor) -> Tensor:
    """The double that each trimmed text spells, or infinity if it spells none."""
    is_short = text.op("RegexFullMatch", pattern=_SHORT_ENOUGH)
    is_number = text.op("RegexFullMatch", pattern=NUMBER).op("And", is_short)
    mantissa = is_number.where(text, "0")
    mantissa, exponent_after_small_e = _split(mantissa, "e")
    mantissa, exponent_after_capital_e = _split(mantissa, "E")
    whole_part, fraction = _split(mantissa, ".")
    exponent = exponent_after_small_e.integers() + exponent_after_capital_e.integers()

    digits = whole_part.op("StringConcat", fraction)
    exponent_of_digits = (exponent - _digit_count(fraction)).strings()
    without_point = digits.op("StringConcat", "e").op("StringConcat", exponent_of_digits)
    return is_number.where(without_point.doubles(), math.inf)


def _split(text: Tensor, delimiter: str) -> tuple[Tensor, Tensor]:
    """What comes before the delimiter, and what comes after it, or "0" if it doesn't occur."""
    with_default = text.op("StringConcat", f"{delimiter}0")
    pieces, _ = text.graph.node("StringSplit", [with_default], outputs=2, delimiter=delimiter)
    # A table without rows gives no pieces to take, so two columns are put behind them.
    spare = text.op("Unsqueeze", [2])
    pieces = pieces.op("Concat", spare, spare, axis=2)
    return pieces.op("Gather", 0, axis=2), pieces.op("Gather", 1, axis=2)


def _digit_count(digits: Tensor) -> Tensor:
    """The length of some digits, for which ONNX has no operator.

    Behind a 2, n digits spell a number whose decimal logarithm is between n + 0.3 and n + 0.5.
    """
    number = digits.graph.node("StringConcat", ["2", digits])[0].doubles()
    return (number.op("Log") / math.log(10)).op("Floor").integers()
