"""Settling the types of a table's text columns, from all of their cells and before any work."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa

from rareodds._core.time import dates
from rareodds._core.time.centuries import CenturyDoubt
from rareodds._core.time.date_spellings import spellings_of
from rareodds._core.time.date_styles import DateStyle
from rareodds._features.spellings.numeric_dates import has_date_name
from rareodds._files.cells import numbers
from rareodds._files.cells.conversion import DATE_KINDS, CellType, Kind, infer
from rareodds._files.cells.dictionaries import values_of
from rareodds._files.cells.majority import (
    category_finding,
    majority_type,
    serial_dates_finding,
)
from rareodds._files.cells.reading import ColumnReading
from rareodds._files.cells.styles import (
    StyleChooser,
    agreed_styles,
    ambiguity_error,
    century_error,
    given_latest_years,
)
from rareodds._files.cells.survey import Survey
from rareodds._files.formats.reader import Report, folded_name
from rareodds._files.odd_cells import OddCells
from rareodds._files.options import ReadOptions, SpellingConventions
from rareodds._files.raw_columns import RawColumns
from rareodds._support.findings.finding import Finding
from rareodds._support.threads import in_parallel, threads_for_cells

# This many columns are asked for the file's decimal mark and date order, besides those in use.
_COLUMNS_FOR_CONVENTIONS = 200


class ColumnTypes:
    """The types of the columns that hold text.

    A command first says what its columns are for, with `force` and `mark_as_features`. The first
    question about a column's type then surveys all of its cells, so no later row can change it.
    """

    def __init__(
        self, columns: RawColumns, options: ReadOptions, report: Report, find: Callable[[str], str]
    ) -> None:
        """`find` returns the column that the user means by a name."""
        self._report = report
        self._columns = columns
        self._reader = columns.reader
        self._options = options
        self._latest_years = {
            name and find(name): year for name, year in given_latest_years(options).items()
        }
        #: How the training file was read, for whatever this file leaves ambiguous.
        self.conventions = SpellingConventions()
        #: The columns that are only copied, and so stay text where a float would lose digits.
        self.copied: set[str] = set()
        #: For each column of times that has been asked, whether it holds numbers like 20250131.
        self.compact_times: dict[str, bool] = {}
        # The columns that are read like the cells of a CSV, as a set that keeps its order.
        self._untyped = dict.fromkeys(columns.text_columns if self._reader.untyped else ())
        self._forced: dict[str, Kind] = {}
        #: The columns in which --missing names values too, and not only the text of cells.
        self.measured: set[str] = set()
        self._surveys: dict[str, Survey] = {}
        # The type that holds a column's cells, by its name and the marks of missing values.
        self._inferred: dict[tuple[str, tuple[str, ...]], CellType] = {}
        self._feature_types: dict[str, CellType] = {}
        # The type of a time column is asked for in every batch, and its check is not repeated.
        self._known_to_fit: set[tuple[str, ColumnReading]] = set()
        # How the columns of dates are read, with the conventions under which that was settled.
        self._date_readings: dict[str, tuple[SpellingConventions, ColumnReading]] = {}

    def read_as_cells(self, names: Iterable[str]) -> None:
        """Read these columns' strings like the cells of a CSV, even in a file that has types."""
        self._untyped |= {name: None for name in names if name in self._columns.text_columns}

    def force(self, kinds: Mapping[str, Kind]) -> None:
        """Read these columns of text as these kinds, and refuse any cell that doesn't fit."""
        self.read_as_cells(kinds)
        self.measured |= {name for name, kind in kinds.items() if kind in ("float", *DATE_KINDS)}
        self._forced |= {name: kind for name, kind in kinds.items() if name in self._untyped}

    def mark_as_features(self, features: Sequence[str]) -> None:
        """Settle these columns' types, so that none turns from numbers into categories unsaid."""
        self.measured.update(features)
        text_columns = self._columns.text_columns
        names = [name for name in features if name in text_columns and name not in self._forced]
        self.read_as_cells(names)
        self._survey(names)
        # A file that has types, and no amount as text, means whole numbers in strings as codes.
        has_types = not self._reader.untyped and len(text_columns) < len(self._reader.header)
        digits_are_codes = has_types and all(self._of_all_cells(n).kind != "float" for n in names)

        mixed = {}
        for name in names:
            cell_type, usual_type = self._of_all_cells(name), self._of_most_cells(name)
            typical_cells = self._without_marks(self._surveys[name].typical_examples)
            if usual_type.kind == "text" or (digits_are_codes and usual_type.kind == "integer"):
                self._read_as_categories(name, category_finding(name, typical_cells))
            elif cell_type.kind == "text":
                mixed[name] = usual_type
            elif not has_date_name(name) and (finding := serial_dates_finding(name, cell_type)):
                self._report(finding)
        self._judge_odd_cells(mixed)

    def kind(self, name: str) -> Kind | None:
        """Return what a column holds, or None if the file types it."""
        if name not in self._untyped:
            return None
        forced = self._forced.get(name)
        if forced is not None and forced != "float":
            return forced
        kind = self._cell_type(name).kind
        if forced is not None:
            # A model reads true and false as the numbers 1 and 0.
            return "boolean" if kind == "boolean" else "float"
        would_lose_digits = name in self.copied and self._surveys[name].has_long_numbers
        return "text" if kind == "float" and would_lose_digits else kind

    def readings(self, names: Sequence[str]) -> dict[str, ColumnReading]:
        """Return how to read those of these columns that the file doesn't type, or refuse."""
        names = [name for name in names if name in self._untyped]
        self._survey([name for name in names if self._forced.get(name) != "text"])
        readings = {name: self._reading(name) for name in names}
        for name, reading in readings.items():
            if reading.kind != "text" and (name, reading) not in self._known_to_fit:
                self._refuse_misfits(name, reading)
                self._known_to_fit.add((name, reading))
        return readings

    @property
    def decimal(self) -> str | None:
        """The file's decimal mark, if the user or its unambiguous columns tell."""
        return self._options.decimal or self._agreed_styles().decimal

    @property
    def detected_conventions(self) -> SpellingConventions:
        """What a file that is scored later should take over from this one."""
        agreed = self._agreed_styles()
        return SpellingConventions(
            decimal=self._options.decimal or agreed.decimal,
            date_order=self._options.date_order or agreed.date_order,
            dotted_order=self._options.date_order,
            missing=self._missing_marks,
            date_styles={name: self.date_style(name) for name in self._date_readings},
        )

    def date_style(self, name: str) -> DateStyle:
        """Return how a column's dates are read. It says nothing of what their text doesn't need."""
        if self.kind(name) not in DATE_KINDS:
            return DateStyle()
        reading = self._reading(name)
        needs_order = dates.have_open_order(self._of_most_cells(name).days)
        return DateStyle(reading.style if needs_order else None, reading.latest_year)

    def date_spellings(self, name: str) -> tuple[str, ...]:
        """Return the spellings of a column's dates. There are none unless they are text."""
        if self.kind(name) not in DATE_KINDS:
            return ()
        return spellings_of(self._of_most_cells(name).evidence)

    def style_of_flags(self, name: str) -> DateStyle:
        """Return how to read a flag that gives a point in this column's time."""
        own = self.date_style(name)
        order = self._options.date_order or own.order
        if order is None and self.kind(name) in DATE_KINDS:
            order = self._agreed_styles().date_order
        return replace(own, order=order)

    def _survey(self, names: Iterable[str]) -> None:
        """Go through all cells of those of these columns that have not been surveyed yet."""
        surveys = {name: Survey() for name in names if name not in self._surveys}
        if not surveys:
            return
        for _, columns in self._columns.batches(list(surveys), in_slices=False):
            pairs = zip(surveys.values(), columns.values(), strict=True)
            threads = threads_for_cells(sum(len(values_of(cells)) for cells in columns.values()))
            in_parallel(lambda pair: pair[0].add(pair[1]), pairs, threads)
        self._surveys |= surveys

    def _of_all_cells(self, name: str) -> CellType:
        """Return the narrowest type that holds every cell of a column."""
        key = (name, self._missing_marks)
        if key not in self._inferred:
            self._survey([name])
            self._inferred[key] = infer(self._without_marks(self._surveys[name].examples))
        return self._inferred[key]

    def _of_most_cells(self, name: str) -> CellType:
        """The same, unless the column is text only because of a minority of odd cells."""
        cell_type = self._of_all_cells(name)
        if cell_type.kind != "text":
            return cell_type
        return majority_type(self._without_marks(self._surveys[name].typical_examples)) or cell_type

    def _cell_type(self, name: str) -> CellType:
        return self._feature_types.get(name) or self._of_all_cells(name)

    def _read_as_categories(self, name: str, finding: Finding | None) -> None:
        self._feature_types[name] = replace(self._of_all_cells(name), kind="text", styles=())
        if finding is not None:
            self._report(finding)

    def _judge_odd_cells(self, usual_types: Mapping[str, CellType]) -> None:
        """Count the cells of these features that aren't of the usual type, and refuse or warn."""
        if not usual_types:
            return
        readings = {
            name: ColumnReading(usual.kind, usual.first_style, self._missing_marks)
            for name, usual in usual_types.items()
        }
        odd_cells = {name: OddCells() for name in usual_types}
        for start, columns in self._columns.batches(list(usual_types)):
            for name, cells in columns.items():
                odd_cells[name].add(cells, readings[name].convert(cells)[1], start)
        for name, usual_type in usual_types.items():
            if odd_cells[name].count:
                self._read_as_categories(
                    name, odd_cells[name].judge(name, self._reader, usual_type)
                )
            else:
                # The odd text was in a dictionary, but in no cell.
                self._feature_types[name] = usual_type

    def _reading(self, name: str) -> ColumnReading:
        kind = self.kind(name)
        assert kind is not None
        if kind == "text":
            keeps_dictionary = self._columns.is_dictionary(name) and name not in self.copied
            return ColumnReading(kind, keeps_dictionary=keeps_dictionary)
        conventions, earlier = self._date_readings.get(name, (None, None))
        if earlier is not None and earlier.kind == kind and conventions is self.conventions:
            return earlier
        cell_type = self._of_most_cells(name)
        chooser = StyleChooser(
            self._options,
            self._agreed_styles,
            self.conventions,
            self._reader.delimiter,
            self._style_in_training(name),
            self._latest_years.get(name) or self._latest_years.get(""),
        )
        if (style := chooser.choose(kind, cell_type)) is None:
            # Of the columns that no work has asked for, only the first rows have had a say so far.
            self._survey(self._untyped)
            style = chooser.choose(kind, cell_type)
        if style is None:
            raise ambiguity_error(name, self._reader.display_name, cell_type)
        if kind not in DATE_KINDS:
            return ColumnReading(kind, style, self._missing_marks)
        latest_year = chooser.latest_year(name, cell_type, style)
        if isinstance(latest_year, CenturyDoubt):
            raise century_error(name, self._reader.display_name, latest_year)
        reading = ColumnReading(kind, style, self._missing_marks, latest_year=latest_year)
        self._date_readings[name] = (self.conventions, reading)
        return reading

    def _style_in_training(self, name: str) -> DateStyle:
        styles = self.conventions.date_styles
        alike = (styles[other] for other in styles if folded_name(other) == folded_name(name))
        return styles.get(name) or next(alike, DateStyle())

    def _refuse_misfits(self, name: str, reading: ColumnReading) -> None:
        """Name the first cell that doesn't fit, if any does, before any output is written."""
        examples = self._of_all_cells(name).evidence
        if reading.convert(pa.array(examples, pa.string()))[1] is not None:
            for start, columns in self._columns.batches([name]):
                self.convert(name, reading, columns[name], start)

    def convert(self, name: str, reading: ColumnReading, cells: pa.Array, start: int) -> pa.Array:
        """Return the values of a column's cells from row `start` on, or refuse one of them."""
        values, misfits = reading.convert(cells)
        if misfits is not None:
            odd_cells = OddCells()
            odd_cells.add(cells, misfits, start)
            raise odd_cells.refusal(name, self._reader, reading.kind)
        return values

    @property
    def _missing_marks(self) -> tuple[str, ...]:
        """The cells that --missing names, here or in training."""
        marks = [*self.conventions.missing, *(self._options.missing or ())]
        return tuple(sorted({mark.strip().lower() for mark in marks}))

    def _without_marks(self, tidy_cells: list[str]) -> list[str]:
        if not self._missing_marks:
            return tidy_cells
        marks = set(numbers.tidy(pa.array(self._missing_marks)).to_pylist())
        return [cell for cell in tidy_cells if cell.lower() not in marks]

    def _agreed_styles(self) -> SpellingConventions:
        """Ask the surveyed columns, and the first rows of the others."""
        cell_types = [self._cell_type(name) for name in self._surveys]
        for name in islice(self._untyped, _COLUMNS_FOR_CONVENTIONS):
            if name not in self._surveys and self._forced.get(name) != "text":
                cell_types.append(infer(self._without_marks(self._columns.first_cells(name))))
        return agreed_styles(cell_types)
