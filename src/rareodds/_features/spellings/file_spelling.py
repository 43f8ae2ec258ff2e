"""What a training file's cells meant, where a cell by itself would not tell."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rareodds._core.spelling import NUMBER
from rareodds._core.time.date_styles import DateStyle
from rareodds._core.time.moments import seconds_of
from rareodds._support.pickling import Picklable

#: A number that is a thousand times larger if its point groups thousands.
GROUPED_BY_POINT = "^[-+]?[1-9][0-9]{0,2}[.][0-9]{3}$"


@dataclass(frozen=True)
class FileSpelling(Picklable):
    """How the training file spelled one column of numbers or dates."""

    #: The cells that --missing named, in lower case.
    missing_marks: tuple[str, ...] = ()
    #: Whether its decimal mark was a comma, so that 1.234 was over a thousand.
    decimal_comma: bool = False
    #: These two are those of its dates' `DateStyle`.
    date_order: str | None = None
    latest_year: int | None = None
    #: How its dates were written, if they were text, as `spellings_of` names them. Python reads
    #: every spelling, but a query holds only these.
    date_spellings: tuple[str, ...] = ()

    @cached_property
    def date_style(self) -> DateStyle:
        """How text such as 01/02/52 is read."""
        return DateStyle(self.date_order, self.latest_year)

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The marks that are numbers."""
        numbers = [float(mark) for mark in self.missing_marks if re.match(NUMBER, mark)]
        # A column of 32-bit floats holds -999.9 as a slightly different number.
        narrowed = [float(np.float32(number)) for number in numbers if not number.is_integer()]
        return tuple(sorted({*numbers, *narrowed}))

    @cached_property
    def missing_seconds(self) -> tuple[float, ...]:
        """The marks that are dates such as 1900-01-01, in whole seconds since 1970."""
        moments = [seconds_of(mark.upper()) for mark in self.missing_marks]
        return tuple(sorted({moment // 1 for moment in moments if math.isfinite(moment)}))

    def is_missing_mark(self, text: str) -> bool:
        """Tell whether this text stands for a missing value."""
        return text.strip().lower() in self.missing_marks
