"""Going through a column of text, to find the few cells that decide its type."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rareodds._core.time import dates
from rareodds._files.cells import conversion, numbers
from rareodds._files.cells.dictionaries import values_of
from rareodds._files.cells.numbers import Shape

# So many examples are kept of words, and of each shape of numbers. That is enough to tell a few
# different values from many, and to recognise a spelling.
_MOST_EXAMPLES = 100
# A column's first cells are taken apart from the rest, which can then mostly be passed over.
_FIRST_CELLS = 1000
# So many different cells are remembered, so that a column of few values is interpreted only once.
_MOST_REMEMBERED = 2000


class Survey:
    """Collects examples of a column's cells, so that a type which holds them holds every cell.

    Numbers of one `Shape` fit the same types, so a few stand for all. Of dates, one is kept for
    each day. Any other cell is a "word", and a single one makes the column text.
    """

    def __init__(self) -> None:
        # Each of these is a set that keeps the order of the file.
        self._words: dict[str, None] = {}
        self._numbers: dict[Shape, dict[str, None]] = {}
        # One example for each day as it is spelled, and for whether a time of day follows it.
        self._dates: dict[tuple[str, bool], str] = {}
        self._remembered = pa.array([], pa.string())
        # About how many different words have been seen, and how many different numbers and dates.
        self._word_count = 0
        self._value_count = 0

    @property
    def examples(self) -> list[str]:
        """Tidy cells that stand for all of the column's."""
        return [*self._numbers_and_dates, *self._words]

    @property
    def typical_examples(self) -> list[str]:
        """The same, of which words are the greater part only if they are in the column too."""
        if len(self._words) < _MOST_EXAMPLES:
            return self.examples
        return list(self._words) if self.is_certainly_text else self._numbers_and_dates

    @property
    def is_certainly_text(self) -> bool:
        """Whether most cells so far are words of many kinds, so that the rest need no look."""
        return len(self._words) == _MOST_EXAMPLES and self._word_count >= self._value_count

    @property
    def has_long_numbers(self) -> bool:
        """Whether some number has more whole digits than a float holds."""
        return any(Shape.LONG in shape for shape in self._numbers)

    def add(self, cells: pa.Array) -> None:
        """Take in a batch of the column."""
        texts = conversion.as_strings(values_of(cells))
        if not len(self._remembered):
            self._add(texts[:_FIRST_CELLS])
            texts = texts[_FIRST_CELLS:]
        self._add(texts)

    @property
    def _numbers_and_dates(self) -> list[str]:
        numbers_seen = [cell for examples in self._numbers.values() for cell in examples]
        return [*numbers_seen, *self._dates.values()]

    def _add(self, texts: pa.Array) -> None:
        if self.is_certainly_text or not len(texts):
            return
        if self._value_count >= _MOST_EXAMPLES and self._shows_nothing_new(texts):
            self._value_count += len(texts)
            return
        new = pc.unique(texts.filter(pc.invert(pc.is_in(texts, self._remembered))))
        if not len(new):
            return
        if room := _MOST_REMEMBERED - len(self._remembered):
            self._remembered = pa.concat_arrays([self._remembered, new[:room]])
        words = self._add_dates(self._add_numbers(numbers.tidy(new).drop_null()))
        _add_examples(self._words, words)
        self._word_count += len(words)

    def _shows_nothing_new(self, texts: pa.Array) -> bool:
        """Whether all of these are plain numbers or dates of a type that the examples show."""
        if self._dates:
            has_time = any(has_time for _, has_time in self._dates)
            return dates.are_iso(texts, may_have_time=has_time)
        marks = {shape & (Shape.POINT | Shape.COMMA) for shape in self._numbers}
        if Shape.POINT in marks or Shape.COMMA in marks:
            values = numbers.parse_plain(texts, pa.float64(), "." if Shape.POINT in marks else ",")
        else:
            values = numbers.parse_plain(texts, pa.int64())
        return values is not None and (self.has_long_numbers or not numbers.any_long(values))

    def _add_numbers(self, cells: pa.Array) -> pa.Array:
        """Keep examples of the numbers among these tidy cells, and return the other cells."""
        shapes = numbers.shapes_of(cells)
        for shape in np.unique(shapes[shapes != 0]).tolist():
            examples = self._numbers.setdefault(Shape(shape), {})
            _add_examples(examples, cells.filter(shapes == shape))
        self._value_count += int(np.count_nonzero(shapes))
        return cells.filter(shapes == 0)

    def _add_dates(self, cells: pa.Array) -> pa.Array:
        """Keep examples of the dates among these tidy cells, and return the other cells."""
        if not len(cells):
            return cells
        days = pc.dictionary_encode(dates.days_in(cells))
        spellings, day_of_cell = days.dictionary.to_pylist(), days.indices.to_numpy()
        is_date = np.array(list(map(dates.is_day, spellings)), bool)[day_of_cell]
        dated, day_of_cell = cells.filter(is_date), day_of_cell[is_date]
        has_time = np.asarray(pc.match_substring_regex(dated, dates.TIME))
        _, firsts = np.unique(2 * day_of_cell + has_time, return_index=True)
        for first, cell in zip(firsts, dated.take(firsts).to_pylist(), strict=True):
            self._dates.setdefault((spellings[day_of_cell[first]], bool(has_time[first])), cell)
        self._value_count += len(dated)
        return cells.filter(~is_date)


def _add_examples(examples: dict[str, None], cells: pa.Array) -> None:
    for cell in cells[:_MOST_EXAMPLES].to_pylist():
        if len(examples) < _MOST_EXAMPLES:
            examples[cell] = None
