"""What the user says about a file, and the limits on what is read."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4 << 20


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
