"""Noticing ids that may be one entity in two spellings, such as `ann@x.org` and `Ann@x.org`.

They stay apart, because letter case does count in many ids, and a warehouse keeps them apart too.
"""

from collections.abc import Iterable

from rareodds._features.spellings.variants import folded
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import ID_VARIANTS

#: So many ids of each table are looked at. A habit of spelling shows in far fewer.
IDS_TO_COMPARE = 100_000


def findings_about_ids(column: str, ids: Iterable[str]) -> list[Finding]:
    """Say if two ids differ only in letter case, a last full stop or their Unicode form."""
    first_by_fold: dict[str, str] = {}
    for spelling in ids:
        first = first_by_fold.setdefault(folded(spelling), spelling)
        if first != spelling:
            return [ID_VARIANTS.finding(column=column, first=first, second=spelling)]
    return []
