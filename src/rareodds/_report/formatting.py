"""How a page writes its numbers."""

import math
from typing import Any

# A number that would need more decimal places than this is written with an exponent.
_MOST_DECIMAL_PLACES = 8
# A share below this gets two digits and not three, so that 12.3% and 1.2% have as many decimals.
_SMALL_SHARE = 0.1
# From this count on, a fraction is too small a part of it to be worth showing.
_LARGE_COUNT = 10


def number(value: Any, digits: int = 3) -> str:
    """Write a number with a few significant digits, without an exponent if that is readable."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    places = digits - 1 - math.floor(math.log10(abs(value)))
    if places > _MOST_DECIMAL_PLACES:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(places, 0)}f}"


def metric_text(metric: str, value: float) -> str:
    """Write a metric. A deviance gets a fourth digit, since models differ so little in it."""
    return number(value, digits=4 if metric == "deviance" else 3)


def share(value: float) -> str:
    """Write a share in percent, without trailing zeros."""
    text = number(100 * value, digits=3 if value >= _SMALL_SHARE else 2)
    if "." in text and "e" not in text:
        text = text.rstrip("0").rstrip(".")
    return f"{text}%"


def count(value: float) -> str:
    """Write a count. A small one keeps the fraction that weights may have given it."""
    if value >= _LARGE_COUNT or value == round(value):
        return f"{value:,.0f}"
    return number(value, digits=2)


def interval_text(interval: tuple[float, float]) -> str:
    """Write a 95% interval in words."""
    low, high = interval
    return f"95% interval {number(low)} to {number(high)}"
