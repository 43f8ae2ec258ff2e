"""Users' own cross-validation splitters."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from rareodds._core.errors import InputError
from rareodds._core.rows import Rows
from rareodds._core.splits import Split


def users_splits(cv: Any, X: Any, rows: Rows, gap: float) -> list[Split] | None:
    """The splits that `cv` names; None if it is absent or only a number of folds.

    Folds that hold out every row once are all used. Of any others, such as ``TimeSeriesSplit``'s,
    the one with the most training rows is.
    """
    if cv is None or (isinstance(cv, Integral) and int(cv) >= 2):
        return None
    if isinstance(cv, Integral | float | str):
        raise InputError(f"cv can't be {cv!r}.", "Give 2 or more folds, or a splitter.")
    splitter = check_cv(cv)
    # scikit-learn's splitters warn when they are handed groups that they ignore.
    routed = hasattr(splitter, "get_metadata_routing")
    grouped = not routed or bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
    if routed and grouped and rows.groups is None:
        raise InputError(f"{type(splitter).__name__} needs groups.", "Pass groups= to fit.")
    splits = []
    for train, held in splitter.split(X, rows.y, rows.groups if grouped else None):
        masks = np.zeros((2, len(rows)), bool)
        masks[0, train] = masks[1, held] = True
        splits.append(Split(masks[0], masks[1]))
    if not splits:
        raise InputError("cv gives no splits.", "Pass a splitter or a list, not a used iterator.")
    if not (np.sum([split.held for split in splits], axis=0) == 1).all():
        splits = [max(reversed(splits), key=lambda split: int(split.train.sum()))]
    for split in splits:
        _refuse_leaks(split, rows, gap)
    return splits


def runs_forward(splits: list[Split]) -> bool:
    """Whether the one split holds out only rows that follow its training rows."""
    train, held = np.flatnonzero(splits[0].train), np.flatnonzero(splits[0].held)
    return len(splits) == 1 and train.max() < held.min()


def _refuse_leaks(split: Split, rows: Rows, gap: float) -> None:
    if not split.has_both_classes(rows.y):
        cause = "leaves one side with one class only"
    elif (split.train & split.held).any():
        cause = "trains on rows that it holds out"
    elif rows.time is not None:
        if rows.time[split.train].max() + gap <= rows.time[split.held].min():
            return
        cause = "trains on rows that are not earlier than those it holds out, by the gap"
    elif (
        rows.groups is not None and np.isin(rows.groups[split.held], rows.groups[split.train]).any()
    ):
        cause = "has the same group on both sides"
    else:
        return
    raise InputError(f"A split of cv {cause}.", "Use a splitter that suits the rows, or cv=None.")
