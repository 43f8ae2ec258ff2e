"""A column whose cells are read as one feature's were in training."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._core.spelling import NUMBER
from rareodds._features.columns import MISSING_CODE, Column, naming_bad_cells
from rareodds._features.spellings.file_spelling import GROUPED_BY_POINT, FileSpelling
from rareodds._features.spellings.numeric_dates import NUMERIC_DATES, seconds_of_numbers
from rareodds._support.errors import InputError
from rareodds._support.types import Array, Floats, Ints

#: The number that a feature of booleans reads for each of these words, in any letter case.
BOOLEAN_WORDS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class FeatureColumn(Column):
    """Scoring, explanations and monitoring all read a table's column through this."""

    #: These two are the feature's own.
    stored_in_training_as: str
    spelling: FileSpelling
    #: Gives the category of which a text is a variant. None if the feature joins no variants.
    usual_spelling: Callable[[str], str] | None

    def numbers(self) -> Array:
        spelling = self.spelling
        reads_words = self.stored_in_training_as == "boolean" or bool(spelling.missing_marks)
        if (reads_words or spelling.decimal_comma) and self._may_hold_text():
            numbers = checks.numbers(self._cells_as_in_training(), self._display_name)
        else:
            numbers = super().numbers()
        return _without(numbers, spelling.missing_numbers)

    def seconds(self) -> Floats:
        with naming_bad_cells(self.name):
            if not self._may_hold_text():
                seconds = self._seconds_of_typed_cells()
            elif self._has_numeric_dates or self.spelling.missing_marks:
                seconds = self._seconds_of_mixed_cells()
            else:
                seconds = self.seconds_in_style(self.spelling.date_style)
        return _without(seconds, self.spelling.missing_seconds)

    def categories(self, verbatim: bool = False) -> tuple[Ints, list[str]]:
        """Do as any column does, but give a variant the code and the text of its category."""
        codes, names = super().categories(verbatim)
        if self.usual_spelling is None:
            return codes, names
        spelled = list(map(self.usual_spelling, names))
        if spelled == names:
            return codes, names
        code_by_name = {name: code for code, name in enumerate(dict.fromkeys(spelled))}
        new_codes = np.array([*(code_by_name[name] for name in spelled), MISSING_CODE])
        return new_codes[codes], list(code_by_name)

    @property
    def _has_numeric_dates(self) -> bool:
        return self.stored_in_training_as in NUMERIC_DATES

    def _may_hold_text(self) -> bool:
        if isinstance(self.values, nw.Series):
            dtype = self.values.dtype
            return not (dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean)
        return bool(self.values.dtype.kind in "OU")

    def _cells_as_in_training(self) -> Array:
        """Return the cells with None for a mark, and a number for a word that stands for one."""
        cells = checks.as_array(self.values).tolist()
        texts = {cell for cell in cells if isinstance(cell, str)}
        meanings = {text: self._meaning_of(text) for text in texts}
        read = (meanings[cell] if isinstance(cell, str) else cell for cell in cells)
        return np.fromiter(read, object, len(cells))

    def _meaning_of(self, text: str) -> Any:
        word = text.strip().lower()
        if self.spelling.is_missing_mark(word):
            return None
        if self.stored_in_training_as == "boolean" and word in BOOLEAN_WORDS:
            return BOOLEAN_WORDS[word]
        if self._has_numeric_dates and re.match(NUMBER, word):
            return float(word)
        if self.spelling.decimal_comma and re.match(GROUPED_BY_POINT, word):
            raise InputError(
                f"{self._display_name} holds the text {text!r}. The training file had decimal "
                "commas, so it is unclear whether that point groups thousands.",
                "Pass numbers, and not their text.",
            )
        return text

    def _seconds_of_typed_cells(self) -> Floats:
        if self._has_numeric_dates and self.kind() == "number":
            return seconds_of_numbers(self.numbers(), self.stored_in_training_as)
        # A mark such as -999 may be all that a record or a short table holds.
        is_marked = self.spelling.missing_numbers and self.kind() == "number"
        if is_marked and np.isnan(self.numbers()).all():
            return np.full(len(self.values), np.nan)
        return super().seconds()

    def _seconds_of_mixed_cells(self) -> Floats:
        """Read cells of which each may be a date, its text, a number or a mark."""
        cells = self._cells_as_in_training()
        is_number = np.array([checks.is_number(c) or isinstance(c, Decimal) for c in cells], bool)
        numbers = np.full(len(cells), np.nan)
        numbers[is_number] = _without(cells[is_number].astype(float), self.spelling.missing_numbers)
        if not self._has_numeric_dates:
            # Any other number is left among the dates, where it is refused.
            is_number &= np.isnan(numbers)
        cells[is_number] = None
        seconds = Column(self.name, cells).seconds_in_style(self.spelling.date_style)
        if self._has_numeric_dates:
            seconds[is_number] = seconds_of_numbers(numbers[is_number], self.stored_in_training_as)
        return seconds


def _without(numbers: Array, marks: Sequence[float]) -> Array:
    """Return the numbers with NaN in place of the marks. They are copied only if any is there."""
    if not marks:
        return numbers
    is_mark = np.isin(numbers, marks)
    return np.where(is_mark, np.nan, numbers) if is_mark.any() else numbers
