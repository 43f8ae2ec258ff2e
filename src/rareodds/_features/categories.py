"""Matching a cell to one of a feature's categories."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from rareodds._core.spelling import number_in
from rareodds._features.spellings.variants import folded, usual_variants

# A number that is written with a plus sign or a leading zero is a code, such as +44 or 007.
_CODE = re.compile(r"[+]|-?0[0-9]")
# A number with no exponent. Among other text, "12e3" is more likely a piece of an id.
_DECIMAL = re.compile(r"(?P<sign>[-+]?)(?P<whole>[0-9]+)(?:[.](?P<fraction>[0-9]*))?")


def _plain_spelling(text: str) -> str | None:
    """Return how the number in this text is usually written, such as 2780 for 02780."""
    match = _DECIMAL.fullmatch(text)
    if match is None:
        return None
    whole, fraction = match["whole"].lstrip("0") or "0", (match["fraction"] or "").rstrip("0")
    digits = f"{whole}.{fraction}" if fraction else whole
    return f"-{digits}" if match["sign"] == "-" and digits != "0" else digits


class CategoryIndex:
    """Finds a cell's text among a feature's categories.

    Numbers match by value, so that 7 is 7.00. Text is trimmed, unless it is to match `verbatim`.
    With `codes_by_value`, 2780 is also 02780, and numbers match among other text too, unless two
    categories share their value. With `joins_variants`, WEB and web. are both web. `variants`
    has such spellings that training saw.
    """

    def __init__(
        self,
        categories: Sequence[str],
        verbatim: bool = False,
        codes_by_value: bool = True,
        joins_variants: bool = False,
        variants: Sequence[str] = (),
    ) -> None:
        self.categories = categories
        #: The position of each category.
        self.by_text = {category: position for position, category in enumerate(categories)}
        self.verbatim = verbatim
        self._codes_by_value = codes_by_value
        self._joins_variants = joins_variants
        self._variants = variants

    @cached_property
    def has_codes(self) -> bool:
        """Whether any category starts as a code does."""
        return any(map(_CODE.match, self.by_text))

    @cached_property
    def by_number(self) -> dict[float, int]:
        """The position of each category, by the number that it spells.

        This is empty unless all the categories are different numbers.
        """
        if not self._codes_by_value and self.has_codes:
            return {}
        if any(number_in(variant) is None for variant in self._variants):
            # An engine can match full-width digits only as text.
            return {}
        positions: dict[float, int] = {}
        for category, position in self.by_text.items():
            number = number_in(category)
            if number is None or number in positions:
                return {}
            positions[number] = position
        return positions

    @cached_property
    def by_spelling(self) -> dict[str, int]:
        """The position of each category, by its text and by how its number would be written.

        A column whose categories can't all go `by_number` is matched by these.
        """
        if not self._codes_by_value:
            return self.by_text
        positions_by_number = defaultdict(list)
        for category, position in self.by_text.items():
            if (number := _plain_spelling(category)) is not None:
                positions_by_number[number].append(position)
        spellings = {}
        for number, positions in positions_by_number.items():
            if len(positions) == 1:
                spellings[number] = positions[0]
                if "." not in number:
                    # Whole numbers come as floats where some are missing.
                    spellings[f"{number}.0"] = positions[0]
        return spellings | self.by_text

    @cached_property
    def by_listed_spelling(self) -> dict[str, int]:
        """The same with variants, for an engine that can't fold text. The likeliest come first.

        The variants are those of training, and the usual ones of each category.
        """
        if not self._joins_variants:
            return self.by_spelling
        usual = [variant for category in self.categories for variant in usual_variants(category)]
        spellings = [*self.categories, *self._variants, *self.by_spelling, *usual]
        positions = {spelling: self.position(spelling) for spelling in spellings}
        return {text: position for text, position in positions.items() if position is not None}

    @cached_property
    def _by_folded_text(self) -> dict[str, str]:
        return {folded(category): category for category in self.by_text}

    def look_alike(self, text: str) -> str | None:
        """Return the category that a person would take this text for, though it doesn't match."""
        return self._by_folded_text.get(folded(text))

    def usual_spelling(self, text: str) -> str:
        """Return the category of which this text is a variant, or else the text itself."""
        if not self._joins_variants or text in self.by_text:
            return text
        return self.look_alike(text.strip()) or text

    def position(self, text: str) -> int | None:
        """Return the position of the category that this text matches, or None if none does."""
        position = self.by_text.get(text)
        if position is not None:
            return position
        text = self.usual_spelling(text)
        if self.by_number:
            number = number_in(text.strip())
            return None if number is None else self.by_number.get(number)
        return self.by_spelling.get(text if self.verbatim else text.strip())
