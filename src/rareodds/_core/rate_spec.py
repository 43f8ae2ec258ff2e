"""A keep rate as people name it: a number, a column, or a rate for each segment."""

from collections.abc import Collection
from dataclasses import dataclass, field

from rareodds._core import checks
from rareodds._core.spelling import number_in
from rareodds._support.errors import InputError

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
        """Read ``0.01``, ``1%``, ``rate`` or ``channel:web=0.01,store=0.1``.

        `name` is what messages call the argument. Text that is among `columns` names that column,
        even if it holds an equals sign.
        """
        if not isinstance(text, str):
            return cls(checks.share(text, name, closed=True))
        number = _number_or_percentage(text)
        if number is not None:
            return cls(checks.share(number, name, closed=True))
        if text in columns or "=" not in text:
            return cls(column=text)
        return cls._parse_segments(text, name)

    @classmethod
    def _parse_segments(cls, text: str, name: str) -> "RateSpec":
        """Read ``channel:web=0.01,store=0.1``."""
        column, colon, pairs = text.partition(":")
        segments = {}
        for pair in pairs.split(","):
            segment, equals, rate_text = pair.rpartition("=")
            number = _number_or_percentage(rate_text)
            if not colon or not equals or number is None:
                raise InputError(
                    f"{name} can't be {text!r}.",
                    "Give a number, a column, or rates by segment: channel:web=0.01,store=0.1.",
                )
            rate_name = f"{name} for {segment.strip()!r}"
            segments[segment.strip().lower()] = checks.share(number, rate_name, closed=True)
        return cls(column=column.strip(), segments=segments)

    def of_segment(self, value: str) -> float | None:
        """The rate of one segment, if it has one."""
        text = value.strip().lower()
        if text in self.segments:
            return self.segments[text]
        number = number_in(text)
        if number is not None and number in self.by_number:
            return self.by_number[number]
        return self.segments.get(OTHERS)

    @property
    def by_number(self) -> dict[float, float]:
        """The rates of the segments that are numbers, for cells that spell those otherwise."""
        rates = {number_in(text): rate for text, rate in self.segments.items()}
        return {number: rate for number, rate in rates.items() if number is not None}


def _number_or_percentage(text: str) -> float | None:
    """The value of text such as ``0.01`` or ``1%``, and None for any other text."""
    text = text.strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
