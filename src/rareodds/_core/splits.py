"""Splits that keep the event's share, keep groups whole and keep the future out."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.errors import InputError
from rareodds._core.rows import Rows, format_moment
from rareodds._core.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Split:
    """Rows to learn from, and rows held out. A row in a gap is in neither."""

    train: Bools
    held: Bools

    def take(self, index: Ints | Bools) -> "Split":
        """The same split on a selection of the rows."""
        return Split(self.train[index], self.held[index])

    def has_both_classes(self, y: Bools) -> bool:
        """Whether each side has positives and negatives."""
        return all(0 < np.count_nonzero(y & side) < side.sum() for side in (self.train, self.held))


def positions(rows: Rows, rng: np.random.Generator, strata: Ints) -> Floats:
    """Place rows at random in (0, 1), each stratum evenly spread, and a group all at one place."""
    if rows.groups is None:
        place = np.empty(len(rows))
        for stratum in range(int(strata.max()) + 1):
            members = np.flatnonzero(strata == stratum)
            place[members] = (rng.permutation(len(members)) + 0.5) / max(len(members), 1)
        return place
    events, sizes = np.bincount(rows.groups, rows.y), np.bincount(rows.groups)
    place = np.zeros(len(sizes))
    for chosen, mass in ((events > 0, events), ((events == 0) & (sizes > 0), sizes)):
        order = rng.permutation(np.flatnonzero(chosen))
        place[order] = (np.cumsum(mass[order]) - mass[order] / 2) / max(mass[order].sum(), 1)
    return place[rows.groups]


def random_splits(
    rows: Rows, count: int, share: float, rng: np.random.Generator, spare: Ints | None = None
) -> list[Split]:
    """Hold out `count` separate shares of the rows, one at a time. Empty if it can't be done.

    `spare` is 0 for the rows that train, which must give each side both classes. Each higher number
    is a tier of negatives that is divided without moving those before it.
    """
    spare = np.zeros(len(rows), np.intp) if spare is None else spare
    used = spare == 0
    strata = np.where(used, rows.y, spare + 1)
    for _ in range(1 if rows.groups is None else 20):
        fold = (positions(rows, rng, strata) / share).astype(np.intp)
        splits = [Split(fold != k, fold == k) for k in range(count)]
        if all(split.take(used).has_both_classes(rows.y[used]) for split in splits):
            return splits
    return []


def time_cut(time: Floats, share: float) -> float:
    """The moment from which on about `share` of these times lie, with some left before it."""
    cut = float(np.quantile(time, 1 - share, method="higher"))
    later = time[time > time.min()]
    return max(cut, float(later.min())) if len(later) else cut


def time_split(rows: Rows, start: float, gap: float, purpose: str) -> Split:
    """Hold out the rows from `start` on, and learn from those more than `gap` before it."""
    assert rows.time is not None
    split = Split(rows.time < start - gap, rows.time >= start)
    when = [format_moment(moment, rows.dated) for moment in (start, start - gap)]
    sides = (
        (split.held, f"The {purpose} period, from {when[0]} on,"),
        (split.train, f"The period before the {purpose} rows, up to {when[1]},"),
    )
    for side, name in sides:
        for label, kind in ((True, "positives"), (False, "negatives")):
            if not (side & (rows.y == label)).any():
                events = rows.time[rows.y]
                first, last = (
                    format_moment(t, rows.dated) for t in (np.nanmin(events), np.nanmax(events))
                )
                row = f" (the first is row {side.argmax() + 1})" if side.any() else ""
                raise InputError(
                    f"{name} has no {kind} among its {side.sum():,} rows{row}. In the time "
                    f"column, the positives run from {first} to {last}.",
                    "Use a longer stretch of data or a shorter gap"
                    + (", or start the test period elsewhere." if purpose == "test" else "."),
                )
    return split


def held_out_splits(
    rows: Rows,
    count: int,
    share: float,
    rng: np.random.Generator,
    gap: float = 0.0,
    spare: Ints | None = None,
) -> list[Split]:
    """Splits for held-out scores: the latest rows if there is a time, and else random folds."""
    if rows.time is not None:
        start = time_cut(rows.time[rows.y], share)
        return [time_split(rows, start, gap, "held-out")]
    attempts = [(count, share)] + [(k, 1 / k) for k in (3, 2) if 1 / k > share]
    for folds, size in attempts:
        if splits := random_splits(rows, min(folds, count), size, rng, spare):
            return splits
    raise too_few_rows(rows if spare is None else rows.take(spare == 0), 2)


def too_few_to_split(positives: int, negatives: int, needed: int, groups: str = "") -> InputError:
    """Describe classes that can't be put on each side of a split."""
    return InputError(
        f"There are too few positives or negatives to split: {positives:,} positive(s){groups} "
        f"and {negatives:,} negative(s).",
        f"Each class needs at least {needed} rows{' in separate groups' * bool(groups)}: "
        "add data, keep more negatives, or widen the event.",
    )


def too_few_rows(rows: Rows, needed: int) -> InputError:
    """Describe these rows as too few to split."""
    groups = "" if rows.groups is None else f" in {len(set(rows.groups[rows.y])):,} group(s)"
    return too_few_to_split(rows.positives, len(rows) - rows.positives, needed, groups)
