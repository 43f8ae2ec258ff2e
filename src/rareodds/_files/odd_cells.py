"""Odd cells: those of a column that are no numbers or dates, although most of its cells are."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._files.cells import numbers
from rareodds._files.cells.conversion import DATE_KINDS, CellType, Kind, trimmed
from rareodds._files.cells.majority import FEW_VALUES, is_date, is_number
from rareodds._files.formats.reader import FormatReader
from rareodds._files.options import QUOTED_CHARACTERS
from rareodds._support.errors import InputError, quoted_list
from rareodds._support.findings import files
from rareodds._support.findings.finding import Finding

# Odd cells of so few spellings, or in so small a share of the rows, are mistakes. More are codes.
_FEW_SPELLINGS = 10
_FEW_ROWS = 0.01
# A batch adds at most so many spellings, which is enough to tell that there are many.
_MOST_SPELLINGS = 50


def remedy_for_misfits(cells: Sequence[str], kind: Kind) -> str:
    """Return the advice for cells that don't fit their column."""
    if kind in DATE_KINDS and is_date(cells[0]):
        return "Write all its cells as dates in one order, such as 2025-01-31"
    if kind not in DATE_KINDS and all(map(is_number, cells)):
        return "Write all its cells with one decimal mark"
    if kind in DATE_KINDS and len(cells) > _FEW_SPELLINGS:
        return "Write its cells as dates such as 2025-01-31, and not as a spreadsheet's numbers"
    flags = " ".join(
        f"--missing {shlex.quote(cell[:QUOTED_CHARACTERS])}" for cell in cells[:_FEW_SPELLINGS]
    )
    return f"Mend that, or add {flags} to read it as missing"


@dataclass
class OddCells:
    """The cells of one column that are no numbers, or no dates, where most of its cells are."""

    count: int = 0
    first_row: int = 0
    spellings: dict[str, None] = field(default_factory=dict)

    def add(self, cells: pa.Array, is_odd: pa.Array | None, start: int) -> None:
        """Count those of the cells from row `start` on that the mask marks, if there is one."""
        if is_odd is None:
            return
        if not self.count:
            self.first_row = start + pc.index(is_odd, True).as_py()
        self.count += is_odd.true_count
        spellings = pc.unique(trimmed(cells.filter(is_odd)))[:_MOST_SPELLINGS].to_pylist()
        self.spellings = dict.fromkeys([*self.spellings, *spellings][: 2 * _MOST_SPELLINGS])

    def refusal(self, name: str, reader: FormatReader, kind: Kind) -> InputError:
        """Return the error for a column that must hold this kind."""
        spellings = list(self.spellings)
        expected = "dates" if kind in DATE_KINDS else "numbers"
        return InputError(
            f"Column {name!r} of {reader.display_name} must hold {expected}, but "
            f"{reader.place(self.first_row)} has {spellings[0][:QUOTED_CHARACTERS]!r}.",
            f"{remedy_for_misfits(spellings, kind)}, or check that this is the right column.",
        )

    def judge(self, name: str, reader: FormatReader, usual_type: CellType) -> Finding:
        """Refuse a column of measurements, or return the finding that a column holds codes.

        Measurements would be ruined as categories. `usual_type` is that of the other cells.
        """
        place, rows = reader.place(self.first_row), reader.rows or 0
        first, *others = spellings = list(self.spellings)
        usual_cells = "dates" if usual_type.kind in DATE_KINDS else "numbers"
        cause = f"mostly {usual_cells}, but {place} has {first[:QUOTED_CHARACTERS]!r}"
        if self.count > 1:
            cause += f", and {self.count - 1:,} more cell(s) are odd"
        if others:
            cause += f" ({quoted_list(others, 3)})"
        few_are_odd = len(spellings) <= _FEW_SPELLINGS or self.count <= _FEW_ROWS * rows
        many_values = usual_type.kind != "integer" or len(usual_type.evidence) > FEW_VALUES
        has_padded_codes, column = any(map(numbers.is_code, spellings)), shlex.quote(name)
        if few_are_odd and many_values and not has_padded_codes:
            raise InputError(
                f"Column {name!r} of {reader.display_name} holds {cause}.",
                f"{remedy_for_misfits(spellings, usual_type.kind)}. If the column holds codes, "
                f"add --categorical {column}.",
            )
        entry = (
            files.PADDED_CELLS_READ_AS_CATEGORIES
            if has_padded_codes
            else files.ODD_CELLS_READ_AS_CATEGORIES
        )
        return entry.finding(
            column=name,
            column_argument=column,
            usual_cells=usual_cells,
            count=self.count,
            row=self.first_row + 1,
            place=place,
            cell=first[:QUOTED_CHARACTERS],
            other_cells=f"Other odd cells: {quoted_list(others, 3)}." if others else "",
        )
