"""Categories that arrive as numbers, such as 2780 for 02780, spelled for a user's own learner.

The built-in learners match categories through their schema. A user's learner reads X itself, and
would take such a number for a new category.
"""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rareodds._core import checks
from rareodds._features.categories import CategoryIndex
from rareodds._features.columns import Column, category_text, naming_bad_cells
from rareodds._features.frames import InputColumns, column_names, named_columns, with_column
from rareodds._features.records import Record
from rareodds._features.schema import Schema


class KnownCategories:
    """Replaces numbers by the text that their categories had in training."""

    def __init__(self, schema: Schema | None, input_columns: InputColumns) -> None:
        self._input_columns = input_columns
        self._indexes: dict[str, CategoryIndex] = {}
        if schema is None or input_columns.empty is None:
            return
        templates = named_columns(input_columns.empty, schema.names)
        for feature in schema.categorical_features:
            if not feature.codes_by_value or feature.name not in templates:
                continue
            categories = _pandas_categories(templates[feature.name])
            if categories is None:
                self._indexes[feature.name] = feature.category_index
            elif not _are_numbers(categories):
                # The type lists them all, whereas the feature keeps only the commonest.
                texts = [category_text(category) for category in categories]
                self._indexes[feature.name] = CategoryIndex(texts, verbatim=True)

    def in_records(self, records: Sequence[Record]) -> Sequence[Record]:
        """Return the records, with text for the numbers in their columns of categories."""
        if not self._indexes:
            return records
        return [self._in_record(record) for record in records]

    def in_table(self, X: Any) -> Any:
        """Return the table, with text in the columns of categories that have come as numbers."""
        if not self._indexes:
            return X
        for name, series in named_columns(X, self._indexes).items():
            if not series.dtype.is_numeric() and not _are_numbers(_pandas_categories(series)):
                continue
            codes, numbers = Column(name, series).categories()
            # The last entry is the one that a missing value picks.
            texts = np.array([*self._known_texts(name, numbers), None], object)[codes]
            if type(X) is type(self._input_columns.empty):
                X = self._input_columns.with_values(X, name, texts)
            else:
                X = with_column(X, (column_names(X) or []).index(name), texts.tolist())
        return X

    def _in_record(self, record: Record) -> Record:
        if not isinstance(record, dict):
            return record
        changed = dict(record)
        for name in self._indexes:
            value = record.get(name)
            if isinstance(value, Number):
                with naming_bad_cells(name):
                    if not checks.is_blank(value):
                        [changed[name]] = self._known_texts(name, [category_text(value)])
        return changed

    def _known_texts(self, name: str, numbers: list[str]) -> list[str]:
        """Return the category that each number matches, or the number's own text if none does."""
        index = self._indexes[name]
        positions = map(index.position, numbers)
        return [
            number if position is None else index.categories[position]
            for number, position in zip(numbers, positions, strict=True)
        ]


def _pandas_categories(series: "nw.Series[Any]") -> Any:
    """Return the categories that a pandas series' type lists, or None for any other series."""
    dtype: Any = getattr(series.to_native(), "dtype", None)
    return dtype.categories if getattr(dtype, "name", None) == "category" else None


def _are_numbers(categories: Any) -> bool:
    return categories is not None and categories.dtype.kind in "iuf"
