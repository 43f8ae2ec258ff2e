"""Choosing a column's style: its decimal mark, or the order and the century of its dates."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rareodds._core.time import dates
from rareodds._core.time.centuries import CenturyDoubt, choose_latest_year
from rareodds._core.time.date_styles import LATEST_YEARS, DateStyle
from rareodds._files.cells.conversion import DATE_KINDS, CellType, Kind, infer
from rareodds._files.options import ReadOptions, SpellingConventions
from rareodds._support.errors import InputError


def agreed_styles(cell_types: Iterable[CellType]) -> SpellingConventions:
    """Return the decimal mark and the date order on which the unambiguous columns agree."""
    marks = set()
    orders = set()
    for cell_type in cell_types:
        if len(cell_type.styles) != 1:
            continue
        if cell_type.kind == "float":
            marks.add(cell_type.first_style)
        elif cell_type.kind in DATE_KINDS and dates.reveal_order(cell_type.evidence):
            orders.add(cell_type.first_style)
    return SpellingConventions(
        decimal=marks.pop() if len(marks) == 1 else None,
        date_order=orders.pop() if len(orders) == 1 else None,
    )


@dataclass(frozen=True)
class StyleChooser:
    """Asks the user's flags, the column, the file's other columns and training, in that order."""

    options: ReadOptions
    #: Gives what the file's columns agree on. That takes time, so it is asked only in doubt.
    agreed: Callable[[], SpellingConventions]
    in_training: SpellingConventions
    delimiter: str
    #: How training read this very column, and the year that --latest-year gives it.
    trained_style: DateStyle
    given_latest_year: int | None

    def choose(self, kind: Kind, cell_type: CellType) -> str | None:
        """Return the style in which to read cells of this type as this kind, or None in doubt."""
        if kind in DATE_KINDS:
            return self._date_order(cell_type)
        if kind == "float":
            return self._decimal_mark(cell_type.styles if cell_type.kind == "float" else ())
        return ""

    def latest_year(self, name: str, cell_type: CellType, order: str) -> int | CenturyDoubt | None:
        """Return the last year that two digits can mean. Training goes before the column here.

        A few rows to score can't show the century as well as all the training rows did.
        """
        return (
            self.given_latest_year
            or self.trained_style.latest_year
            or self.in_training.latest_year
            or choose_latest_year(cell_type.days, order, name)
        )

    def _date_order(self, cell_type: CellType) -> str | None:
        possible_orders = cell_type.styles if cell_type.kind in DATE_KINDS else ()
        cells = cell_type.evidence
        # An order that the whole training file had gives way to what this file's columns show.
        own_order = self.trained_style.order
        # But a few rows can't show that their year comes first.
        is_columns_own = own_order != self.in_training.date_order or own_order == "ymd"
        overrules_file = is_columns_own and not self.options.date_order
        if own_order and overrules_file and dates.fit_order(cell_type.days, own_order):
            return own_order
        if possible_orders and dates.are_dotted(cells):
            users_order = self.options.date_order or self.in_training.dotted_order
            if users_order in possible_orders:
                return users_order
            if users_order != "ymd" and not dates.order_in_doubt(possible_orders, cells):
                return possible_orders[0]
        if self.options.date_order:
            return self.options.date_order
        if len(possible_orders) > 1:
            return self.agreed().date_order or self.in_training.date_order
        # A column that has no date has nothing to be ambiguous about.
        return possible_orders[0] if possible_orders else "dmy"

    def _decimal_mark(self, possible_marks: Sequence[str]) -> str | None:
        if self.options.decimal:
            return self.options.decimal
        if len(possible_marks) <= 1:
            return possible_marks[0] if possible_marks else "."
        # Where commas separate the cells, a number such as 1.234 has a decimal point.
        usual_mark = "." if self.delimiter == "," else self.in_training.decimal
        return self.agreed().decimal or usual_mark


def given_latest_years(options: ReadOptions) -> dict[str, int]:
    """Read --latest-year. The keys are names of columns, and "" for all the others."""
    years = {}
    for text in options.latest_year or ():
        column, _, year = text.rpartition("=")
        if not (year.strip().isdecimal() and int(year) in LATEST_YEARS):
            raise InputError(
                f"--latest-year can't be {text!r}.",
                "Give a year of four digits, such as 2030, or a column and a year, as in due=2060.",
            )
        years[column] = int(year)
    return years


def century_error(name: str, display_name: str, doubt: CenturyDoubt) -> InputError:
    """Return the error for a column whose century nothing settles."""
    past, future = (
        "--latest-year " + shlex.quote(f"{name}={year}")
        for year in (doubt.latest_if_past, doubt.latest_if_future)
    )
    if doubt.may_be_day:
        fix = f"If they are years, add {future}. If they are days, write them with their year."
    else:
        fix = f"Add {past} if the dates lie in the past, or {future} if some are yet to come."
    return InputError(
        f"Column {name!r} of {display_name} has values such as {doubt.example!r}, and nothing in "
        f"the file tells {doubt.question}.",
        fix,
    )


def ambiguity_error(name: str, display_name: str, cell_type: CellType) -> InputError:
    """Return the error for a column whose style nothing settles."""
    cells = cell_type.evidence
    example = next((cell for cell in cells if len(infer([cell]).styles) > 1), cells[0])
    if cell_type.kind in DATE_KINDS:
        question = dates.order_in_doubt(cell_type.styles, cells)
        flags = " or ".join(f"--date-order {order}" for order in cell_type.styles)
    else:
        question = "whether that mark is a decimal one or groups thousands"
        flags = "--decimal . or --decimal ,"
    return InputError(
        f"Column {name!r} of {display_name} has values such as {example!r}, and nothing in the "
        f"file tells {question}.",
        f"Add {flags}.",
    )
