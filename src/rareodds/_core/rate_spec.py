"""A keep rate as people name it: a number, a column, or a rate for each segment."""

from collections.abc import Collection
from dataclasses import dataclass, field

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.spelling import number_in

#: The column in which a sample records its keep rates.
KEEP_RATE = "keep_rate"

#: In a list of segments, the name that stands for all the others.
OTHERS = "*"


@dataclass(frozen=True)
class RateSpec:
    """One of: a `number`; a `column` of rates; a `column` whose values have these `segments`.

    Segments are matched without regard to letter case and surrounding spaces, and numbers by value.
    """

    number: float | None = None
    column: str | None = None
    segments: dict[str, float] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str | float, name: str, columns: Collection[str] = ()) -> "RateSpec":
        """Read ``0.01``, ``1%``, ``rate`` or ``channel:web=0.01,store=0.1``."""
        if not isinstance(text, str):
            return cls(checks.share(text, name, closed=True))
        if (number := _number(text)) is not None:
            return cls(checks.share(number, name, closed=True))
        if text in columns or "=" not in text:
            return cls(column=text)
        column, colon, rest = text.partition(":")
        segments = {}
        for pair in rest.split(","):
            segment, equals, rate = pair.rpartition("=")
            if not (colon and equals) or (number := _number(rate)) is None:
                raise InputError(
                    f"{name} can't be {text!r}.",
                    "Give a number, a column, or rates by segment: channel:web=0.01,store=0.1.",
                )
            where = f"{name} for {segment.strip()!r}"
            segments[segment.strip().lower()] = checks.share(number, where, closed=True)
        return cls(column=column.strip(), segments=segments)

    def of_segment(self, value: str) -> float | None:
        """The rate of one segment, if it has one."""
        text = value.strip().lower()
        rate = self.segments.get(text)
        if rate is None and (number := number_in(text)) is not None:
            rate = self.by_number.get(number)
        return rate or self.segments.get(OTHERS)

    @property
    def by_number(self) -> dict[float, float]:
        """The rates of the segments that are numbers, for cells that spell those otherwise."""
        rates = {number_in(text): rate for text, rate in self.segments.items()}
        return {number: rate for number, rate in rates.items() if number is not None}


def _number(text: str) -> float | None:
    text = text.strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
