"""What the user says about a file, and the limits on what is read."""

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
