"""Findings about columns: ids, stray spellings, and columns that give the label away."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from rareodds._core.results import Finding
from rareodds._core.rows import Rows
from rareodds._core.sampling import spread_of_each
from rareodds._core.types import Bools, Floats
from rareodds._features import frames
from rareodds._features.feature import Feature
from rareodds._features.levels import folded
from rareodds._features.schema import Schema

# Enough to see a leak or an id, and few enough to cost nothing beside the fit.
_ROWS_PER_CLASS = 1500
# With fewer, an honest column may set the positives apart by luck.
_LEAST_POSITIVES = 20
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|uuid|index|row|nbr|unnamed)($|[\W_\d])|[a-z](ID|Id)$")


def screen(X: Any, rows: Rows, schema: Schema) -> list[Finding]:
    """Look at each column of a few thousand rows, whose keep rates must be up to date."""
    if sparse.issparse(X):
        return []
    chosen = spread_of_each(rows.y, _ROWS_PER_CLASS)
    matrix, y = schema.transform(frames.take(X, chosen)), rows.y[chosen]
    weight = rows.population_weight()[chosen]
    findings, at = [], 0
    for feature in (feature for feature in schema.features if feature.width):
        values, at = np.asarray(matrix[:, at], float), at + feature.width
        if y.sum() >= _LEAST_POSITIVES and (how := _giveaway(feature, values, y, weight)):
            message = f"Column {feature.name!r} gives the label away: {how}."
            remedy = "If it is only known after the outcome, drop it (--drop)."
            findings.append(Finding("label_leak", "warning", message, remedy))
        elif _is_id(feature, values):
            message = (
                f"Column {feature.name!r} has a different value in every row, like an id. "
                "What a model learns from it won't hold for new rows."
            )
            findings.append(Finding("id_column", "warning", message, "Drop it (--id or --drop)."))
        elif pair := _spelled_twice(feature):
            message = (
                f"Column {feature.name!r} has both {pair[0]!r} and {pair[1]!r}, which count as "
                "different categories."
            )
            remedy = "If they mean the same, spell them in one way."
            findings.append(Finding("similar_categories", "warning", message, remedy))
    return findings


def _spelled_twice(feature: Feature) -> tuple[str, str] | None:
    """Two levels that differ only in letter case, a last full stop, or their Unicode form."""
    seen: dict[str, str] = {}
    # Among many values, such as ids, letter case may well count.
    for level in feature.levels if feature.complete else ():
        first = seen.setdefault(folded(level), level)
        if first != level:
            return first, level
    return None


def _giveaway(feature: Feature, values: Floats, y: Bools, weight: Floats) -> str | None:
    def tells(marked: Bools, recall: float) -> bool:
        # A few thousand negatives can't prove a precision, so next to none may be marked.
        others = weight[marked & ~y].sum() / weight[~y].sum()
        return bool(marked[y].mean() >= recall and others <= 5e-4)

    missing = np.isnan(values)
    if missing.any() and feature.complete:
        for marked, state in ((~missing, "filled in"), (missing, "empty")):
            if tells(marked, 0.3):
                return f"it is {state} for {marked[y].mean():.0%} of positives and for no negative"
    others = values[~y & ~missing]
    if feature.kind == "category":
        repeated = np.flatnonzero(np.bincount(values[y & ~missing].astype(int)) >= 10)
        if tells(marked := np.isin(values, np.setdiff1d(repeated, others)), 0.5):
            return f"{marked[y].mean():.0%} of positives have a value that no negative has"
    elif len(others):
        for marked in (values > others.max(), values < others.min()):
            if tells(marked, 0.9):
                return f"{marked[y].mean():.0%} of positives lie beyond every negative"
    return None


def _is_id(feature: Feature, values: Floats) -> bool:
    if feature.kind == "category":
        return not feature.complete and not feature.levels
    if feature.kind != "number" or len(values) < 200 or not np.isfinite(values).all():
        return False
    if (values != np.floor(values)).any():
        return False
    named = _ID_NAME.search(feature.name) and len(np.unique(values)) == len(values)
    return bool(named or (np.diff(values) > 0).all())
