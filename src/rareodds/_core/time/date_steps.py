"""A date as three numbers, exactly or in coarse steps.

Every route does this same arithmetic. So `seconds` may be an array, a number, or an expression of
SQL or ONNX, and `floor` is the function that suits it. There is no condition, which each would
spell differently, and the constants are floats, because ONNX mixes no types.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rareodds._support.pickling import Picklable

SECONDS_PER_DAY = 86_400.0
_SECONDS_PER_HOUR = 3600.0
# The first of January 1970 was a Thursday.
_WEEKDAY_OF_FIRST_DAY = 3.0
# A date that is so much later than training's is a filler, such as 9999-12-31, and stays apart.
_SECONDS_TO_FILLER = 30 * 365 * SECONDS_PER_DAY
# No two dates are so many seconds apart. Their difference over this rounds down to -1 or to 0.
_BEYOND_ANY_DIFFERENCE = 2.0**60

Floor = Callable[[Any], Any]


def exact_parts(seconds: Any, floor: Floor) -> list[Any]:
    """Return a date's whole seconds since 1970, its hour, and its weekday from Monday = 0."""
    days = floor(seconds / SECONDS_PER_DAY)
    hour = floor(seconds / _SECONDS_PER_HOUR) - days * 24.0
    days_since_a_monday = days + _WEEKDAY_OF_FIRST_DAY
    weekday = days_since_a_monday - floor(days_since_a_monday / 7.0) * 7.0
    return [seconds, hour, weekday]


@dataclass(frozen=True)
class DateSteps(Picklable):
    """A coarse reading of dates: each counts as the middle of its step. The unit is seconds."""

    #: The steps are counted back from here, so that training's latest one is whole.
    end: float
    length: float
    #: What a date from `end` on counts as. With None, the steps go on.
    later: float | None
    reads_weekday: bool

    def parts(self, seconds: Any, floor: Floor) -> list[Any]:
        """Do as `exact_parts`, but coarsely."""
        _, hour, weekday = exact_parts(seconds, floor)
        since_end = seconds - self.end
        value = (floor(since_end / self.length) + 0.5) * self.length + self.end
        if self.later is not None:
            since_fillers = since_end - _SECONDS_TO_FILLER
            is_later = floor(since_end / _BEYOND_ANY_DIFFERENCE) - floor(
                since_fillers / _BEYOND_ANY_DIFFERENCE
            )
            value = value - (value - self.later) * is_later
        # A weekday that is not read is the same for all dates, and missing for a missing one.
        return [value, hour, weekday if self.reads_weekday else hour * 0.0]
