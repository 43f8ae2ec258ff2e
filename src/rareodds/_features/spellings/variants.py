"""Variants: spellings of one category that differ in letter case, a full stop or Unicode form."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

#: A column with more categories than this is target-encoded, and its values may be ids. With
#: fewer, trees do as well on the codes.
MANY_VALUES = 50

# The letters for yes or no, true or false, and a sex, each with those for "other" and "unknown".
_INITIALS = (set("ynu"), set("tfu"), set("mfoux"))
# One letter, which may be repeated, as in the grade A or the genotype Aa.
_ONE_LETTER = re.compile(r"([^\W\d_])\1*")
_CODE = re.compile(r"[A-Za-z0-9]+")
_CAPITAL_AFTER_SMALL_LETTER = re.compile(r"[a-z].*[A-Z]")
# One category with such a capital may be a brand, such as eBay.
_LEAST_CODES_OF_MIXED_CASE = 2
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|token)$|[a-z](ID|Id)$")
# From each printable character of ASCII to its full-width form.
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}


def folded(text: str) -> str:
    """Return the text without its letter case, a last full stop, or its Unicode form."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return plain.removesuffix(".") or plain


def variant_groups(name: str, counts: Mapping[str, int]) -> list[list[str]] | None:
    """Group a column's spellings by category, each group with its commonest spelling first.

    The order of the groups doesn't depend on the spellings. Return None if the column has many
    categories, or if letter case seems to tell them apart.
    """
    spellings_by_fold = defaultdict(list)
    for spelling in counts:
        spellings_by_fold[folded(spelling)].append(spelling)
        if len(spellings_by_fold) > MANY_VALUES:
            return None
    groups = {
        fold: sorted(spellings, key=lambda spelling: (-counts[spelling], spelling))
        for fold, spellings in sorted(spellings_by_fold.items())
    }
    commonest = [spellings[0] for spellings in groups.values()]
    if _has_letters_in_both_cases(groups) or _are_codes(name, commonest):
        return None
    return list(groups.values())


def _has_letters_in_both_cases(groups: Mapping[str, list[str]]) -> bool:
    """Tell whether there are categories such as a and A, unless they are initials such as Y."""
    letters = {fold for fold in groups if _ONE_LETTER.fullmatch(fold)}
    if any(letters <= initials for initials in _INITIALS):
        return False
    return any(len({text.islower() for text in groups[letter]}) > 1 for letter in letters)


def _are_codes(name: str, categories: list[str]) -> bool:
    """Tell whether these are codes in which letter case counts, such as x7Kq and aB3z."""
    if not all(map(_CODE.fullmatch, categories)):
        return False
    if _ID_NAME.search(name) and not all(map(str.isalpha, categories)):
        return True
    of_mixed_case = list(filter(_CAPITAL_AFTER_SMALL_LETTER.search, categories))
    have_one_length = len(set(map(len, categories))) == 1
    return have_one_length and len(of_mixed_case) >= _LEAST_CODES_OF_MIXED_CASE


def usual_variants(category: str) -> list[str]:
    """List the usual ways to write a category, for an engine that can't fold text itself."""
    plain = unicodedata.normalize("NFKC", category).removesuffix(".")
    cases = [plain, plain.lower(), plain.upper(), plain.capitalize(), plain.title()]
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD") for text in cases]
    with_full_stop = [f"{text}." for text in forms]
    full_width = [text.translate(_TO_FULL_WIDTH) for text in cases]
    return list(dict.fromkeys([*forms, *with_full_stop, *full_width]))
