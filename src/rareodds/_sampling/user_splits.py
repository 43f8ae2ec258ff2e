"""Running a user's own cross-validation splitter, and checking its splits."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from rareodds._core.rows import Rows
from rareodds._core.splits import Split
from rareodds._support.errors import InputError
from rareodds._support.types import Ints


def user_splits(cv: Any, X: Any, rows: Rows, gap: float) -> list[Split] | None:
    """Return the splits that `cv` makes, or None if it is absent or only a number of folds.

    Folds that hold out every row once are all used. Of any other splits, such as those of
    ``TimeSeriesSplit``, only the one with the most training rows is used.
    """
    is_number_of_folds = isinstance(cv, Integral) and int(cv) >= 2
    if cv is None or is_number_of_folds:
        return None
    if isinstance(cv, Integral | float | str):
        raise InputError(f"cv can't be {cv!r}.", "Give 2 or more folds, or a splitter.")
    splits = _run_splitter(check_cv(cv), X, rows)
    times_held_out = np.sum([split.held for split in splits], axis=0)
    if not (times_held_out == 1).all():
        # Of several that are equally large, the last is taken.
        largest = max(reversed(splits), key=lambda split: int(split.train.sum()))
        splits = [largest]
    for split in splits:
        flaw = _flaw_of(split, rows, gap)
        if flaw is not None:
            raise InputError(
                f"A split of cv {flaw}, so its held-out scores would mislead.",
                "Use a splitter that suits the rows, or cv=None.",
            )
    return splits


def cv_among(cv: Any, positions: Ints) -> Any:
    """Restrict splits that name rows to those at these positions. Any other `cv` stays as it is."""
    if isinstance(cv, PredefinedSplit):
        cv = cv.split()
    if not isinstance(cv, Iterable) or isinstance(cv, str):
        return cv

    def among(side: Any) -> Ints:
        index = np.asarray(side)
        index = np.flatnonzero(index) if index.dtype == bool else index
        return np.flatnonzero(np.isin(positions, index))

    return [(among(train), among(held_out)) for train, held_out in cv]


def follows_row_order(splits: list[Split]) -> bool:
    """Tell whether there is one split, and its held-out rows all follow its training rows."""
    if len(splits) != 1:
        return False
    last_training_row = np.flatnonzero(splits[0].train).max()
    first_held_out_row = np.flatnonzero(splits[0].held).min()
    return bool(last_training_row < first_held_out_row)


def _run_splitter(splitter: Any, X: Any, rows: Rows) -> list[Split]:
    """Return all the splits that a splitter in scikit-learn's style makes."""
    splits = []
    for train_index, held_out_index in splitter.split(X, rows.y, _groups_for(splitter, rows)):
        train = np.zeros(len(rows), bool)
        train[train_index] = True
        held_out = np.zeros(len(rows), bool)
        held_out[held_out_index] = True
        splits.append(Split(train, held_out))
    if not splits:
        raise InputError("cv gives no splits.", "Pass a splitter or a list, not a used iterator.")
    return splits


def _groups_for(splitter: Any, rows: Rows) -> Ints | None:
    """Return the rows' groups, unless the splitter says that it doesn't read them."""
    if not hasattr(splitter, "get_metadata_routing"):
        return rows.groups
    if not splitter.get_metadata_routing().consumes("split", ["groups"]):
        # scikit-learn's splitters warn when they are handed groups that they ignore.
        return None
    if rows.groups is None:
        raise InputError(f"{type(splitter).__name__} needs groups.", "Pass groups= to fit.")
    return rows.groups


def _flaw_of(split: Split, rows: Rows, gap: float) -> str | None:
    """Say what keeps this split from giving honest held-out scores, or return None."""
    if not split.is_usable(rows):
        return "leaves one side with one class only"
    if (split.train & split.held).any():
        return "trains on rows that it holds out"
    if rows.time is not None:
        # A split in time may well have a group on both sides.
        if rows.time[split.train].max() + gap <= rows.time[split.held].min():
            return None
        return "trains on rows that are not earlier than those it holds out, by the gap"
    groups = rows.groups
    if groups is not None and np.isin(groups[split.held], groups[split.train]).any():
        return "has the same group on both sides"
    return None
