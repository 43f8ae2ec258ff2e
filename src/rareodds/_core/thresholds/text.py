"""Writing a threshold, which a reader may copy into a flag or a query."""

import math
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

# With so many digits, rounding moves about one alert in 100,000 on rows that are not known yet.
_LEAST_DIGITS = 6
# So many digits tell any two doubles apart.
_ALL_DIGITS = 17


def threshold_text(threshold: float, between: tuple[float, float] | None = None) -> str:
    """Write a threshold with enough digits to flag the same rows.

    `between` is the highest score that must stay unflagged and the lowest that must be flagged.
    Where those are known, the text gets as many more digits as it needs to lie between them.
    """
    exact = repr(float(threshold))
    if not 0 < threshold < 1:
        # The threshold that flags nothing is the first double above 1, and must not be rounded.
        return exact.removesuffix(".0")
    unflagged, flagged = between or (0.0, 1.0)
    # Scores crowd together below 1, where the leading nines tell none of them apart.
    leading_nines = math.floor(-math.log10(1 - threshold))
    for digits in range(_LEAST_DIGITS + leading_nines, _ALL_DIGITS):
        # A threshold that equals a score must not be rounded up.
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR):
            rounded = float(Context(prec=digits, rounding=rounding).plus(Decimal(exact)))
            if unflagged < rounded <= flagged:
                return repr(rounded)
    return exact
