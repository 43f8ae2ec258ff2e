"""The types of a table's text columns, as far as its rows have been seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.errors import InputError
from rareodds._files import cells, dates
from rareodds._files.cells import DATES, CellType, Kind
from rareodds._files.numbers import loses_digits
from rareodds._files.odd_cells import (
    OddCells,
    is_date,
    is_number,
    mostly,
    remedy,
    why_a_category,
    why_no_date,
)
from rareodds._files.options import Habits, ReadOptions
from rareodds._files.sources import Source

# The cells by which a column is first judged, and those of each later batch of a text column.
_HEAD_CELLS, _LATER_CELLS = 500, 20
# The columns that are asked for the file's decimal mark and date order, besides those in use.
_WITNESSES = 200


class ColumnTypes:
    """Guesses from the first rows, which later rows confirm, widen or are refused by.

    `texts` names the columns of strings, and `head` gives the first rows of one.
    """

    def __init__(
        self,
        texts: list[str],
        head: Callable[[str], pa.Array],
        source: Source,
        options: ReadOptions,
    ) -> None:
        self._texts, self._head = set(texts), head
        self._source, self._options = source, options
        #: How the training file was read, for whatever this one leaves in doubt.
        self.habits = Habits()
        self.notes: dict[str, str] = {}
        #: The columns that are read like the cells of a CSV, and their types once asked for.
        self._untyped = dict.fromkeys(texts if source.untyped else ())
        self._readings: dict[str, CellType] = {}
        self._forced: dict[str, Kind] = {}
        #: The features whose type is still open, each with a sample of its cells if it is text.
        self._watched: dict[str, set[str]] = {}
        self._odd: dict[str, OddCells] = {}
        #: The columns that are only copied, and so stay text where a float would lose digits.
        self.copied: set[str] = set()

    def untype(self, names: Iterable[str]) -> None:
        """Read these columns' strings like the cells of a CSV, in a typed file too."""
        self._untyped |= {name: None for name in names if name in self._texts}

    def force(self, kinds: Mapping[str, Kind]) -> None:
        """Read these columns of text as these kinds, and refuse any cell that doesn't fit."""
        self.untype(kinds)
        for name, kind in kinds.items():
            # A model reads true and false as the numbers 1 and 0.
            if name in self._untyped and (kind, self._reading(name).kind) != ("float", "boolean"):
                self._forced[name] = kind

    def watch(self, features: Sequence[str]) -> None:
        """See to it that none of these becomes a category in silence if it is numbers or dates."""
        names = [name for name in features if name in self._texts and name not in self._forced]
        self.untype(names)
        # A file that has types, and no amount as text, means whole numbers in strings as codes.
        typed = not self._source.untyped and len(self._texts) < len(self._source.header)
        codes = typed and not any(self._reading(name).kind == "float" for name in names)
        for name in names:
            reading = self._reading(name)
            if codes and (mostly(reading.evidence) or reading).kind == "integer":
                self._as_category(name, why_a_category(name, reading.evidence))
            else:
                self._watched[name] = set(reading.evidence)
                self._reconsider(name)
                self.notes |= {name: note} if (note := why_no_date(name, reading)) else {}

    def kind(self, name: str) -> Kind | None:
        """What a column of text holds, as far as it has been read. None if the file types it."""
        return self._forced.get(name) or (
            self._reading(name).kind if name in self._untyped else None
        )

    @property
    def decimal(self) -> str | None:
        """The file's decimal mark, if the user or its unambiguous columns tell."""
        return self._options.decimal or self._agreed[0]

    @property
    def own_habits(self) -> Habits:
        """What a file that is scored later should take over from this one."""
        order = self._options.date_order
        return Habits(self.decimal, order or self._agreed[1], order, tuple(self._missing))

    def doubtful(self, names: Sequence[str]) -> list[str]:
        """The columns whose decimal mark or date order is still open."""
        return [name for name in names if name in self._untyped and self._style(name) is None]

    def settle(self, names: list[str], batches: Iterable[Mapping[str, pa.Array]]) -> None:
        """Read on until some cell, such as a day above 12, settles each. Refuse if none does."""
        for columns in batches:
            for name in self.doubtful(names):
                known = self._reading(name)
                found = known.widened(self._distinct(columns[name]))
                if found.kind == "text" and name in self._watched:
                    found = mostly(found.evidence) or found
                if found.styles != known.styles:
                    self._revise(name, found)
            if not self.doubtful(names):
                return
        raise self._ambiguous(self.doubtful(names)[0])

    def styles(self, names: Sequence[str]) -> dict[str, str]:
        """The decimal mark or date order of each of these that is text; a guess where in doubt."""
        own = [name for name in names if name in self._untyped]
        return {name: self._style(name) or (*self._reading(name).styles, "")[0] for name in own}

    def attempt(self, name: str, raw: pa.Array, style: str) -> tuple[pa.Array, pa.Array | None]:
        """The cells in their column's present type, and a mask of those that don't fit, if any."""
        kind, raw = self.kind(name), cells.spelled(raw)
        assert kind is not None
        return cells.convert(raw if kind == "text" else self._without_missing(raw), kind, style)

    def convert(self, name: str, raw: pa.Array, style: str, start: int) -> tuple[pa.Array, bool]:
        """Type the cells that start at this row. Also says whether the pass has become void."""
        kind, before = self.kind(name), self._reading(name)
        assert kind is not None
        raw = cells.spelled(raw)
        if kind == "text" and name in self._watched and len(self._watched[name]) < 2 * _HEAD_CELLS:
            self._watched[name].update(filter(None, _spread(raw, _LATER_CELLS)))
        values, bad = self.attempt(name, raw, style)
        if bad is None and kind == "float" and name in self.copied and loses_digits(raw, values):
            self._as_category(name, None)
            return values, True
        if bad is None:
            return values, False
        misfits = self._distinct(raw.filter(bad))[:_HEAD_CELLS]
        after = before.widened(misfits)
        same = (after.kind, after.styles) == (before.kind, before.styles)
        if name in self._forced and (same or not _alike(after.kind, kind)):
            raise self._misfit(name, misfits, start + pc.index(bad, True).as_py())
        measures = name in self._watched and kind not in ("empty", "boolean")
        if measures and (same or after.kind == "text"):
            self._set_aside(name, raw, bad, start)
        else:
            self._revise(name, replace(after, kind="text") if same else after)
        return values, True

    def review(self, rows: int) -> bool:
        """After a pass, judge the features' odd cells. Says whether a type has changed."""
        odd_ones, self._odd = self._odd, {}
        for name, odd in odd_ones.items():
            rest, place = self._reading(name), self._source.place(odd.row)
            self._as_category(name, odd.verdict(name, self._source.label, place, rest, rows))
        return sum(map(self._reconsider, list(self._watched))) > 0

    def _reconsider(self, name: str) -> bool:
        """Read a feature of text as numbers or dates if it mostly is, until `review` decides."""
        if self._reading(name).kind != "text":
            return False
        texts = cells.infer(self._distinct(pa.array(self._watched[name], pa.string()))).evidence
        if (found := mostly(texts)) is not None:
            self._revise(name, found)
        elif note := why_a_category(name, texts):
            self._as_category(name, note)
        return found is not None

    def _set_aside(self, name: str, raw: pa.Array, bad: pa.Array, start: int) -> None:
        """Widen a feature's type for those cells that allow it, and count the others as odd."""
        reading, odd = self._reading(name), self._distinct(raw.filter(bad))[:_HEAD_CELLS]
        fitting = list(filter(is_date if reading.kind in DATES else is_number, odd))
        wider = reading.widened(fitting)
        if wider.kind != "text" and (wider.kind, wider.styles) != (reading.kind, reading.styles):
            self._revise(name, wider)
            odd = [cell for cell in odd if cell not in fitting]
            bad = pc.is_in(pc.utf8_trim_whitespace(raw), pa.array(odd, pa.string()))
        if odd:
            first = OddCells(start + pc.index(bad, True).as_py())
            self._odd.setdefault(name, first).add(odd, bad.true_count)

    def _as_category(self, name: str, note: str | None) -> None:
        self._watched.pop(name, None)
        self._revise(name, replace(self._reading(name), kind="text", styles=()))
        self.notes |= {name: note} if note else {}

    def _reading(self, name: str) -> CellType:
        if name not in self._readings:
            head = self._without_missing(cells.spelled(self._head(name)))
            self._readings[name] = cells.infer(_spread(head, _HEAD_CELLS))
        return self._readings[name]

    def _revise(self, name: str, reading: CellType) -> None:
        self._readings[name] = reading
        vars(self).pop("_agreed", None)

    @property
    def _missing(self) -> list[str]:
        given = *self.habits.missing, *(self._options.missing or ())
        return sorted({text.strip().lower() for text in given})

    def _without_missing(self, raw: pa.Array) -> pa.Array:
        if not self._missing:
            return raw
        marked = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(raw)), pa.array(self._missing))
        return pc.if_else(marked, None, raw)

    def _distinct(self, raw: pa.Array) -> list[str]:
        trimmed = pc.utf8_trim_whitespace(self._without_missing(cells.spelled(raw)))
        return list(pc.unique(trimmed).drop_null().to_pylist())

    @cached_property
    def _agreed(self) -> tuple[str | None, str | None]:
        """The decimal mark and the date order on which the unambiguous columns agree."""
        each = [*map(self._reading, islice(self._untyped, _WITNESSES)), *self._readings.values()]
        sure = [reading for reading in each if len(reading.styles) == 1]
        marks = {r.styles[0] for r in sure if r.kind == "float"}
        orders = {r.styles[0] for r in sure if r.kind in DATES and dates.tell_order(r.evidence)}
        return marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None

    def _style(self, name: str) -> str | None:
        reading, kind, given = self._reading(name), self.kind(name), self._options
        if name in self._forced and reading.kind == "text" and kind != "text":
            reading = mostly(reading.evidence) or reading
        styles = reading.styles if _alike(reading.kind, kind) else ()
        if kind in DATES and styles and dates.are_dotted(reading.evidence):
            asked = given.date_order or self.habits.dotted_order
            return asked if asked in styles else styles[0]
        if kind in DATES:
            own = styles[0] if len(styles) == 1 else self._agreed[1] or self.habits.date_order
            return given.date_order or own or (None if styles else "dmy")
        if kind != "float" or given.decimal or len(styles) < 2:
            return given.decimal or (styles[0] if styles else self.decimal or ".")
        # Only where semicolons or the like part the cells may a point or a comma be either mark.
        return self.decimal or ("." if self._source.delimiter == "," else self.habits.decimal)

    def _misfit(self, name: str, misfits: list[str], row: int) -> InputError:
        wanted = "dates" if self._forced[name] in DATES else "numbers"
        return InputError(
            f"Column {name!r} of {self._source.label} must hold {wanted}, but "
            f"{self._source.place(row)} has {misfits[0][:60]!r}.",
            f"{remedy(misfits, self._forced[name])}, or check that this is the right column.",
        )

    def _ambiguous(self, name: str) -> InputError:
        reading = self._reading(name)
        example = next(
            (c for c in reading.evidence if cells.infer([c]).styles[1:]), reading.evidence[0]
        )
        doubt, fix = "that mark is a decimal one or groups thousands", "--decimal . or --decimal ,"
        if self.kind(name) in DATES:
            doubt, fix = "the day or the month comes first", "--date-order dmy or --date-order mdy"
        return InputError(
            f"Column {name!r} of {self._source.label} has values such as {example!r}, and nothing "
            f"in the file tells whether {doubt}.",
            f"Add {fix}.",
        )


def _spread(raw: pa.Array, count: int) -> list[str | None]:
    """Cells from all over a batch, since a sorted file's first rows are all alike."""
    return list(raw.take(np.arange(0, len(raw), len(raw) // count + 1)).to_pylist())


def _alike(first: Kind, second: Kind | None) -> bool:
    return first == second or (first in DATES and second in DATES)
