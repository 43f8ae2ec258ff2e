"""The types of a table's text columns, as far as its rows have been seen."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._files import cells, numbers
from rareodds._files.cells import CellType, Kind
from rareodds._files.options import ReadOptions

_HEAD_ROWS = 500


class ColumnTypes:
    """Guesses from the first rows, which later rows confirm, widen or are refused by."""

    def __init__(
        self, head: Mapping[str, pa.Array], label: str, options: ReadOptions, delimiter: str
    ) -> None:
        self.label, self.options, self._delimiter = label, options, delimiter
        self.notes: list[str] = []
        #: The order to assume for dates that the file leaves in doubt.
        self.usual_date_order: str | None = None
        self._readings = {n: cells.infer(c[:_HEAD_ROWS].to_pylist()) for n, c in head.items()}
        self._forced: dict[str, Kind] = {}

    def force(self, kinds: Mapping[str, Kind]) -> None:
        """Read these columns of text as these kinds, and refuse any cell that doesn't fit."""
        for name, kind in kinds.items():
            # A model reads true and false as the numbers 1 and 0.
            if name in self._readings and (kind, self._readings[name].kind) != ("float", "boolean"):
                self._forced[name] = kind

    def kind(self, name: str) -> Kind | None:
        """What a column of text holds, as far as it has been read. None if the file types it."""
        return self._forced.get(name) or (
            self._readings[name].kind if name in self._readings else None
        )

    @property
    def decimal(self) -> str | None:
        """The file's decimal mark, if the user or its unambiguous columns tell."""
        marks = {
            r.styles[0] for r in self._readings.values() if r.kind == "float" and len(r.styles) == 1
        }
        return self.options.decimal or (marks.pop() if len(marks) == 1 else None)

    @property
    def date_order(self) -> str | None:
        """Whether the file puts the day or the month first, if the user or its columns tell."""
        orders = {r.styles[0] for r in self._readings.values() if _tells_order(r)}
        return self.options.date_order or (orders.pop() if len(orders) == 1 else None)

    def measures(self, name: str) -> bool:
        """Whether a column of text starts with measurements, which make no sense as categories."""
        return name in self._readings and self._readings[name].measures

    def doubtful(self, names: Sequence[str]) -> list[str]:
        """The columns whose decimal mark or date order is still open."""
        return [name for name in names if name in self._readings and self._style(name) is None]

    def settle(self, names: list[str], batches: Iterable[Mapping[str, pa.Array]]) -> None:
        """Read on until some cell, such as a day above 12, settles each. Refuse if none does."""
        for columns in batches:
            for name in self.doubtful(names):
                known = self._readings[name]
                found = known.widened(pc.unique(columns[name]).to_pylist())
                self._readings[name] = known if found.styles == known.styles else found
            if not self.doubtful(names):
                return
        raise self._ambiguous(self.doubtful(names)[0])

    def styles(self, names: Sequence[str]) -> dict[str, str]:
        """The decimal mark or date order of each of these that is text; a guess where in doubt."""
        own = {name: self._readings[name] for name in names if name in self._readings}
        return {name: self._style(name) or (*own[name].styles, "")[0] for name in own}

    def convert(self, name: str, raw: pa.Array, style: str, start: int) -> tuple[pa.Array, bool]:
        """Type the cells that start at this row. Also says whether the type had to widen."""
        kind, before = self.kind(name), self._readings[name]
        assert kind is not None
        values, bad = cells.convert(raw, kind, style)
        if bad is None:
            return values, False
        at = pc.index(bad, True).as_py()
        cell = f"row {start + at + 1:,} has {raw[at].as_py()[:60]!r}"
        after = before.widened(pc.unique(raw.filter(bad))[:_HEAD_ROWS].to_pylist())
        same = (after.kind, after.styles) == (before.kind, before.styles)
        if name in self._forced and (same or not _alike(after.kind, kind)):
            wanted = "dates" if kind == "datetime" else "numbers"
            raise InputError(
                f"Column {name!r} of {self.label} must hold {wanted}, but {cell}.",
                "Mend or empty that cell, or check that this is the right column. If it is a "
                "feature that holds codes, name it in --categorical when you fit.",
            )
        after = replace(after, kind="text") if same else after
        if after.kind == "text" and before.kind != "empty":
            self.notes.append(f"Column {name!r} is read as text, because {cell}.")
        self._readings[name] = after
        return values, True

    def _style(self, name: str) -> str | None:
        reading, kind = self._readings[name], self.kind(name)
        styles = reading.styles if _alike(reading.kind, kind) else ()
        if kind == "float" and reading.kind == "text":
            numeric = [cell for cell in reading.evidence if numbers.decimals_that_fit([cell])]
            styles = cells.infer(numeric).styles
        if kind in cells.DATES:
            chosen = self.date_order
            if len(styles) == 1 and not self.options.date_order:
                return styles[0]
            return chosen or self.usual_date_order or (None if styles else "dmy")
        if kind != "float" or self.options.decimal or len(styles) < 2:
            return self.options.decimal or (styles[0] if styles else self.decimal or ".")
        # Only where semicolons or the like part the cells may a point or a comma be either mark.
        return self.decimal or ("." if self._delimiter == "," else None)

    def _ambiguous(self, name: str) -> InputError:
        reading = self._readings[name]
        example = next(cell for cell in reading.evidence if len(cells.infer([cell]).styles) > 1)
        if reading.kind in cells.DATES:
            doubt, fix = "the day or the month comes first", "--date-order dmy or --date-order mdy"
        else:
            doubt, fix = (
                "that mark is a decimal one or groups thousands",
                "--decimal . or --decimal ,",
            )
        return InputError(
            f"Column {name!r} of {self.label} has values such as {example!r}, and nothing in the "
            f"file tells whether {doubt}.",
            f"Add {fix}.",
        )


def _alike(first: Kind, second: Kind | None) -> bool:
    return first == second or (first in cells.DATES and second in cells.DATES)


def _tells_order(reading: CellType) -> bool:
    """Whether a column's dates put the year last and still leave no doubt."""
    settled = reading.kind in cells.DATES and len(reading.styles) == 1
    return settled and any(
        re.match(r"(1[3-9]|[23]\d)[-/]\d|\d\d?[-/](1[3-9]|[23]\d)[-/]", c) for c in reading.evidence
    )
