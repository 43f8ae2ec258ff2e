"""What the user says about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rareodds._core.spelling import DATE_ORDERS
from rareodds._core.time.date_styles import (
    DateStyle,
    latest_year_in_origin,
    styles_as_origin,
    styles_in_origin,
)

#: A message quotes at most this much of a cell.
QUOTED_CHARACTERS = 60
#: The exposure of every row, where the target is a count and nothing gives one.
UNIT_EXPOSURE = 1.0


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. An option that is None is detected from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_order: str | None = None
    sheet: str | None = None
    #: The most rows in one batch. It changes no result.
    batch_rows: int | None = None
    #: Further cells that stand for a missing value among numbers and dates.
    missing: Sequence[str] | None = None
    #: The last year that two digits can mean, as "2030" for all columns or as "due=2060" for one.
    latest_year: Sequence[str] | None = None


@dataclass(frozen=True)
class SpellingConventions:
    """How a training file spelled its numbers, dates and missing values.

    A model keeps these in its origin. They decide whatever a later file leaves ambiguous.
    """

    decimal: str | None = None
    date_order: str | None = None
    #: The order that the user gave. Only that can overrule "day first" for dates with dots.
    dotted_order: str | None = None
    missing: tuple[str, ...] = ()
    #: The order and the century of each column of dates, by its name.
    date_styles: Mapping[str, DateStyle] = field(default_factory=dict)
    #: The last year that two digits can mean in any column. Only an earlier release's model has it.
    latest_year: int | None = None

    @classmethod
    def from_origin(cls, origin: Mapping[str, str]) -> "SpellingConventions":
        """Read the conventions from a model's origin. A value that is not valid is ignored."""
        valid_values = {
            "decimal": (".", ","),
            "date_order": DATE_ORDERS,
            "dotted_order": DATE_ORDERS,
        }
        styles = {
            key: origin[key] for key, valid in valid_values.items() if origin.get(key) in valid
        }
        return cls(
            **styles,
            missing=tuple(origin.get("missing", "").splitlines()),
            date_styles=styles_in_origin(origin),
            latest_year=latest_year_in_origin(origin),
        )

    def to_origin(self) -> dict[str, str]:
        """Return the conventions that are known, as the text that a model's origin holds."""
        texts = {
            "decimal": self.decimal,
            "date_order": self.date_order,
            "dotted_order": self.dotted_order,
            "missing": "\n".join(self.missing),
        }
        known = {key: text for key, text in texts.items() if text}
        return known | styles_as_origin(self.date_styles)


@dataclass(frozen=True)
class Roles:
    """The names of the columns that have a role, and how to read the labels."""

    target: str
    #: The event's label.
    positive: str | None = None
    skip_unlabelled: bool = False
    #: A number, the name of a column, or rates by segment.
    keep_rate: str | None = None
    #: The population's base rate, in place of a keep rate.
    prevalence: float | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    #: Rows from this moment on are left out, because their labels are pending.
    until: str | None = None
    drop: Sequence[str] | None = None
    #: The time that labels take to arrive. Rows that are younger at `as_of` are pending.
    gap: str | None = None
    #: When the labels were read. By default that is the latest row's time.
    as_of: str | None = None
    #: The zone whose calendar the periods follow. By default it is that of the time column.
    time_zone: str | None = None
    #: The column of each row's exposure, or one number for all. It makes the target a count.
    exposure: str | float | None = None

    @property
    def has_counts(self) -> bool:
        """Whether the target is a count, and not a label."""
        return self.exposure is not None
