"""Scales and tick marks that are written as ordinary numbers, however small the rates are."""

from typing import Literal

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

Scale = Literal["log", "logit"]

# The smallest tick is ten to this power, which is the least that `_percent` can write.
_LOWEST_EXPONENT = -8
# Powers of ten stop at 10%. These ticks carry on from there.
_HIGH_TICKS = {"log": [1.0], "logit": [0.5, 0.9, 0.99, 0.999]}
# An axis with fewer ticks than this is hard to read, so it gets finer ones.
_MIN_TICKS = 3
# The finer ticks are these multiples of each power of ten, and a few more around one half.
_FINE_MULTIPLES = (1, 2, 5)
_FINE_HIGH_TICKS = [0.3, 0.7, 0.8]
# More labels than these would overlap. They are wider than they are high.
_MAX_TICKS = {"x": 6, "y": 9}


def set_percent_scale(
    ax: Axes, direction: Literal["x", "y"], scale: Scale, low: float, high: float
) -> None:
    """Give an axis a log or logit scale from `low` to `high`, with a few ticks in percent."""
    axis: Axis
    if direction == "x":
        axis = ax.xaxis
        ax.set(xscale=scale, xlim=(low, high))
    else:
        axis = ax.yaxis
        ax.set(yscale=scale, ylim=(low, high))
    set_ticks(axis, _choose_ticks(scale, low, high, _MAX_TICKS[direction]))
    write_ticks_in_percent(axis)


def _choose_ticks(scale: Scale, low: float, high: float, max_ticks: int) -> list[float]:
    """Return some round shares between `low` and `high`, in ascending order."""
    powers_of_ten = [10.0**exponent for exponent in range(_LOWEST_EXPONENT, 0)]
    ticks = [tick for tick in powers_of_ten + _HIGH_TICKS[scale] if low <= tick <= high]
    if len(ticks) < _MIN_TICKS:
        ticks = [tick for tick in _fine_ticks() if low <= tick <= high]
        # A logarithm crowds the high ticks against 100%, unless the axis shows little else.
        spaced = [tick for tick in ticks if tick not in _FINE_HIGH_TICKS]
        if scale == "log" and len(spaced) >= _MIN_TICKS:
            ticks = spaced
    while len(ticks) > max_ticks:
        # Every second tick is dropped, in such a way that the highest one stays.
        first_kept = 0 if len(ticks) % 2 == 1 else 1
        ticks = ticks[first_kept::2]
    return ticks


def _fine_ticks() -> list[float]:
    ticks = list(_FINE_HIGH_TICKS)
    for exponent in range(_LOWEST_EXPONENT, 1):
        ticks += [multiple * 10.0**exponent for multiple in _FINE_MULTIPLES]
    return sorted(ticks)


def set_ticks(axis: Axis, ticks: list[float]) -> None:
    """Mark these values and no others, without moving the axis's limits."""
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())


def write_ticks_in_percent(axis: Axis) -> None:
    """Write each tick in percent, with as many decimals as it needs."""
    axis.set_major_formatter(FuncFormatter(lambda share, _position: _percent(share)))


def _percent(share: float) -> str:
    """Write a share in percent, without an exponent or trailing zeros."""
    digits = f"{100 * share:.6f}".rstrip("0").rstrip(".")
    return f"{digits}%"


def set_log_count_scale(ax: Axes) -> None:
    """Give the y axis a log scale whose ticks read 1,000 and not 10³."""
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda count, _position: f"{count:,.10g}"))
    ax.yaxis.set_minor_locator(NullLocator())
