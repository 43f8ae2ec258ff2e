"""The loops that Numba compiles. Each takes time in proportion to the rows, whatever the windows.

All but the first take the rows sorted by entity and then by time, with these arguments:

- `bounds`: the rows of entity e are those from `bounds[e]` up to `bounds[e + 1]`.
- `ticks`: each row's time.
- `delay`: a row sees the rows that are at least so many ticks older.
- `places`: the row of `out` that each row's result goes to. A row of the past has a negative one.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from rareodds._support.kernel_cache import cached
from rareodds._support.types import Array, Floats, Ints


def _compiled(function: Callable[..., Any], cache: bool) -> Any:
    return numba.njit(function, nogil=True, cache=cache)


@cached(_compiled)
def sort_by_entity(codes: Ints, in_time_order: Ints, next_free: Ints, order: Ints) -> None:
    """Fill in `order`, given where each entity's rows start. A negative code is left out."""
    for row in in_time_order:
        code = codes[row]
        if code >= 0:
            order[next_free[code]] = row
            next_free[code] += 1


@cached(_compiled)
def window_sums(
    bounds: Ints, ticks: Ints, delay: int, length: int, values: Floats, places: Ints, out: Floats
) -> None:
    """Add up each column of `values` over a window of `length` ticks, or all of the past if 0.

    Taking a value off a running sum would leave its rounding error behind, and one huge amount
    would spoil every later window. So nothing is subtracted. The window has an older part, for
    which the sums from each row to the part's end are stored, and a newer part with a running sum.
    When the older part is used up, the newer one takes its place.
    """
    width = values.shape[1]
    # Only as much of this memory is touched as the fullest window needs.
    older_sums = np.zeros((len(ticks) + 1, width))
    newer_sum = np.zeros(width)

    for entity in range(len(bounds) - 1):
        # The older part runs from `start` to `middle`, and the newer part from there to `end`.
        start = middle = end = bounds[entity]
        newer_sum[:] = 0.0
        for row in range(bounds[entity], bounds[entity + 1]):
            latest = ticks[row] - delay
            while ticks[end] <= latest:
                for column in range(width):
                    newer_sum[column] += values[end, column]
                end += 1
            while length > 0 and ticks[start] <= latest - length:
                start += 1
            if start > middle:
                middle = end
                newer_sum[:] = 0.0
                for count in range(1, middle - start + 1):
                    for column in range(width):
                        value = values[middle - count, column]
                        older_sums[count, column] = older_sums[count - 1, column] + value
            if places[row] >= 0:
                for column in range(width):
                    older_sum = older_sums[middle - start, column]
                    out[places[row], column] = older_sum + newer_sum[column]


@cached(_compiled)
def time_since_previous(bounds: Ints, ticks: Ints, places: Ints, out: Floats) -> None:
    """Write the ticks since the entity's last strictly earlier row, or NaN if there is none."""
    for entity in range(len(bounds) - 1):
        since = np.nan
        for row in range(bounds[entity], bounds[entity + 1]):
            if row > bounds[entity] and ticks[row] > ticks[row - 1]:
                since = float(ticks[row] - ticks[row - 1])
            if places[row] >= 0:
                out[places[row]] = since


@cached(_compiled)
def latest_labels(
    bounds: Ints, ticks: Ints, delay: int, labels: Array, places: Ints, out: Floats
) -> None:
    """Write the streak, and the ticks since the last event, the last negative and the streak began.

    A label is 1 for an event, 0 for a negative, and anything else if it is unknown.
    """
    for entity in range(len(bounds) - 1):
        end = bounds[entity]
        streak = 0
        # These three are rows, or -1 while there is none.
        last_event = last_negative = streak_start = -1
        for row in range(bounds[entity], bounds[entity + 1]):
            while ticks[end] <= ticks[row] - delay:
                if labels[end] == 0:
                    last_negative, streak, streak_start = end, 0, -1
                elif labels[end] == 1:
                    last_event = end
                    # The order of rows at one instant means nothing, so a negative among them wins.
                    if last_negative < 0 or ticks[end] > ticks[last_negative]:
                        streak += 1
                        streak_start = end if streak == 1 else streak_start
                end += 1
            place = places[row]
            if place >= 0:
                out[place, 0] = streak
                for column, earlier in enumerate((last_event, last_negative, streak_start), 1):
                    out[place, column] = np.nan if earlier < 0 else ticks[row] - ticks[earlier]
