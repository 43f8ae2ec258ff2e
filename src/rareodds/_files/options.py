"""What the user says about a file, and the limits on what is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4 << 20
ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ReadOptions:
    """Each None is left to detection."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    date_order: str | None = None
    sheet: str | None = None
    #: The rows in a batch. It changes no result.
    batch_rows: int | None = None
    #: Further cells that stand for a missing value among numbers and dates.
    missing: Sequence[str] | None = None


@dataclass(frozen=True)
class Habits:
    """How a training file was read. A model keeps them among the words on its source."""

    decimal: str | None = None
    date_order: str | None = None
    #: The order that the user gave, which alone counts for dates with dots.
    dotted_order: str | None = None
    missing: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Mapping[str, str]) -> "Habits":
        """Undo `as_source`."""
        choices = {"decimal": (".", ","), "date_order": ORDERS, "dotted_order": ORDERS}
        styles = {key: source[key] for key, own in choices.items() if source.get(key) in own}
        return cls(**styles, missing=tuple(source.get("missing", "").splitlines()))

    def as_source(self) -> dict[str, str]:
        """Those that are known, as text."""
        words = vars(self) | {"missing": "\n".join(self.missing)}
        return {key: text for key, text in words.items() if text}


@dataclass(frozen=True)
class Roles:
    """The label's column, and what else is known about each row. Columns go by name."""

    target: str
    positive: str | None = None
    skip_unlabelled: bool = False
    #: A number, a column, or rates by segment.
    keep_rate: str | None = None
    #: The population's base rate, in place of a keep rate.
    prevalence: float | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    #: The moment from which on rows are left out.
    until: str | None = None
    drop: Sequence[str] | None = None
