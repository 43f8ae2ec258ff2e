"""How one column becomes numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rareodds._core.time.date_steps import DateSteps, Floor, exact_parts
from rareodds._features.categories import CategoryIndex
from rareodds._features.columns import Column, FeatureKind
from rareodds._features.spellings.feature_column import FeatureColumn
from rareodds._features.spellings.file_spelling import FileSpelling
from rareodds._features.spellings.numeric_dates import NUMERIC_DATES
from rareodds._features.spellings.variants import variant_groups
from rareodds._features.value_rates import ValueRates
from rareodds._support.errors import quoted_list
from rareodds._support.findings.columns import NEW_CATEGORIES
from rareodds._support.findings.finding import FindingWarning
from rareodds._support.pickling import Picklable
from rareodds._support.types import Array

#: A column keeps this many of its most frequent categories. Rarer ones count as missing.
MAX_CATEGORIES = 500

#: What a date becomes: seconds since 1970, the hour, and the weekday from Monday = 0, in UTC.
DATE_PARTS = ("seconds", "hour", "weekday")

SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class Feature(Picklable):
    """How one column is read. A category's code is its position in `categories`."""

    name: str
    kind: FeatureKind = "number"
    categories: tuple[str, ...] = ()
    #: Whether `categories` holds every value of the training rows, so that any other is new.
    complete: bool = True
    #: For a number that was not stored as one: "boolean" or "duration". For a date that was
    #: stored as a number: one of `NUMERIC_DATES`.
    stored_as: str = ""
    #: For a target-encoded feature, the table by which it is read in place of `categories`.
    rates: ValueRates | None = None
    #: If training had no missing value here, what one counts as in each of its matrix columns.
    typical: tuple[float, ...] = ()
    #: Whether spaces count in a category's text, as they do to a user's own LightGBM.
    verbatim: bool = False
    #: Whether the number 2780 matches the category 02780. It does not in earlier releases' models.
    codes_by_value: bool = False
    #: For a date that is not read exactly.
    date_steps: DateSteps | None = None
    #: Whether WEB and web. match the category web. They do not in earlier releases' models.
    joins_variants: bool = False
    #: The other spellings that training had of the `categories`.
    variants: tuple[str, ...] = ()
    #: For a number or a date that was read from a file.
    spelling: FileSpelling = FileSpelling()

    @classmethod
    def fit(
        cls, column: Column, categorical: bool = False, joins_variants: bool = False
    ) -> "Feature":
        """Learn how to read a training column. `categorical` overrules what its type says.

        With `joins_variants`, those are one category if the column allows it.
        """
        kind = "category" if categorical else column.kind()
        if kind == "number":
            return cls(column.name, kind, stored_as=column.stored_as())
        if kind == "category":
            feature = cls(column.name, kind, codes_by_value=True, joins_variants=joins_variants)
            return feature.with_categories(_count_categories(column))
        return cls(column.name, kind)

    @property
    def width(self) -> int:
        """The number of matrix columns that the feature makes."""
        if self.rates is not None:
            # The lift and the share.
            return 2
        if self.kind == "datetime":
            return len(DATE_PARTS)
        if self.kind == "unused":
            return 0
        return 1

    @property
    def has_numeric_dates(self) -> bool:
        """Whether training had its dates as numbers, such as 20200929."""
        return self.stored_as in NUMERIC_DATES

    @property
    def values(self) -> tuple[str, ...]:
        """The categories that the model holds, whether or not it target-encodes them."""
        return self.categories if self.rates is None else self.rates.values

    def with_categories(self, counts: Mapping[str, int], complete: bool = True) -> "Feature":
        """Return the feature with the commonest of these categories.

        `counts` has each category's number of rows, and `complete` says that there are no others.
        """
        groups = variant_groups(self.name, counts) if self.joins_variants and complete else None
        if groups is not None:
            categories = tuple(group[0] for group in groups)
            variants = tuple(variant for group in groups for variant in group[1:])
            return replace(self, categories=categories, variants=variants, complete=True)
        kept = list(counts)
        if len(kept) > MAX_CATEGORIES:
            repeated = [name for name in counts if counts[name] > 1]
            commonest_first = sorted(repeated, key=lambda name: (-counts[name], name))
            kept = commonest_first[:MAX_CATEGORIES]
            complete = False
        return replace(
            self,
            categories=tuple(sorted(kept)),
            complete=complete,
            joins_variants=False,
            variants=(),
        )

    @cached_property
    def category_index(self) -> CategoryIndex:
        """The index that finds a cell among `values`."""
        return CategoryIndex(
            self.values, self.verbatim, self.codes_by_value, self.joins_variants, self.variants
        )

    def column(self, values: Any) -> FeatureColumn:
        """Return a series or an array as a column that is read as this feature's was."""
        usual_spelling = self.category_index.usual_spelling if self.joins_variants else None
        return FeatureColumn(self.name, values, self.stored_as, self.spelling, usual_spelling)

    def encode(self, column: Column) -> tuple[list[Array], list[str]]:
        """Return the matrix columns, and the categories that training is known not to have had."""
        if self.kind == "unused":
            return [], []
        if self.kind == "number":
            return [self.column(column.values).numbers()], []
        if self.kind == "datetime":
            return self.date_parts(self.column(column.values).seconds()), []
        return self._encode_categories(column)

    def date_parts(self, seconds: Any, floor: Floor = np.floor) -> list[Any]:
        """Return the `DATE_PARTS` of whole seconds, as finely as this feature reads them."""
        if self.date_steps is None:
            return exact_parts(seconds, floor)
        return self.date_steps.parts(seconds, floor)

    def _encode_categories(self, column: Column) -> tuple[list[Array], list[str]]:
        codes, names = column.categories(self.category_index.verbatim)
        # A new category's position is None, which becomes NaN. So does the last entry, which the
        # code of a missing value picks.
        position_by_code = np.array([*map(self.category_index.position, names), None], np.float32)
        positions = position_by_code[:-1]
        if self.rates is not None:
            lift_by_code, share_by_code = self.rates.lookup_tables(positions)
            return [lift_by_code.take(codes), share_by_code.take(codes)], []

        new_categories = set()
        if self.complete:
            unmatched_codes = np.flatnonzero(np.isnan(positions))
            new_codes = [code for code in unmatched_codes if names[code].strip()]
            if new_codes:
                # A column's type may list categories that none of its rows holds.
                codes_in_use = np.unique(codes[np.isin(codes, new_codes)])
                new_categories = {names[code] for code in codes_in_use.tolist()}
        return [position_by_code.take(codes)], sorted(new_categories)


def _count_categories(column: Column) -> Counter[str]:
    """Count the rows of each category that occurs in the column."""
    codes, names = column.categories()
    # Adding 1 collects the missing values in a first entry, which is then left out.
    rows_by_code = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    counts: Counter[str] = Counter()
    for name, rows in zip(names, rows_by_code, strict=True):
        if rows > 0:
            counts[name] += int(rows)
    return counts


class NewCategoriesWarning(FindingWarning):
    """Rows to predict hold categories that training never saw."""

    @classmethod
    def of(cls, feature: Feature, categories: Sequence[str]) -> "NewCategoriesWarning":
        """Name the first few, and a known category that one of them may be meant to be."""
        hint = ""
        for category in categories:
            look_alike = feature.category_index.look_alike(category)
            if look_alike:
                hint = (
                    f"{category!r} differs from training's {look_alike!r} only in letter case, a "
                    "full stop or Unicode form."
                )
                break
        finding = NEW_CATEGORIES.finding(
            column=feature.name, categories=quoted_list(categories, 3), look_alike=hint
        )
        return cls(finding)
