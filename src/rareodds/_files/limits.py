"""The limits on what is read. The manual's page on files lists them."""

from dataclasses import dataclass

from rareodds._support.errors import InputError

#: A table that is wider than this has most likely been split at the wrong delimiter.
MAX_COLUMNS = 20_000
#: A file with a longer line is most likely no table. Text is also parsed in blocks of this size.
MAX_LINE_BYTES = 4 << 20
#: Objects and arrays within each other. MongoDB stores no more, and far more would crash a parser.
MAX_JSON_DEPTH = 100
#: Rows times columns, up to a sheet's last filled cell. Each takes 32 bytes, even if it is empty.
MAX_SHEET_CELLS = 100_000_000


@dataclass(frozen=True)
class ExpansionLimit:
    """How far a packed file may expand. Only one that is past both numbers is refused."""

    size: int
    ratio: int
    #: The way out that the refusal gives.
    fix: str

    def allows(self, packed: int, unpacked: int) -> bool:
        """Whether so many packed bytes may expand to so many."""
        return unpacked <= max(self.size, self.ratio * packed)

    def check(self, packed: int, unpacked: int, display_name: str) -> None:
        """Refuse a file that expands too far."""
        if not self.allows(packed, unpacked):
            raise InputError(
                f"{display_name} unpacks to more than {self.size >> 20:,} MB and to more than "
                f"{self.ratio:,} times its size, which is the limit.",
                self.fix,
            )


#: Tables shrink 3 to 100 times. One that repeats a few rows can shrink over 1,000 times, but is
#: seldom this large. A file that is both would fill a disk from a few MB.
ARCHIVE_EXPANSION = ExpansionLimit(2 << 30, 1_000, "If you trust it, unpack it yourself.")
#: A workbook is read into memory. It shrinks far less, since each cell holds its own address.
WORKBOOK_EXPANSION = ExpansionLimit(256 << 20, 100, "If you trust it, save its sheet as CSV.")


def refuse_too_many_columns(count: int, display_name: str) -> None:
    """Refuse a table in which too many columns have been found."""
    if count > MAX_COLUMNS:
        raise InputError(
            f"{display_name} has at least {count:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Check the delimiter or the keys, or pass a sparse matrix in Python.",
        )
