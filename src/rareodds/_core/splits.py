"""Splits that keep the event's share, keep groups whole and keep the future out."""

from dataclasses import dataclass

import numpy as np

from rareodds._core.rows import Rows
from rareodds._core.time.moments import format_moment
from rareodds._support.errors import TooFewRows
from rareodds._support.types import Bools, Floats, Ints

# Groups can leave a side without one class by bad luck, so their split is drawn up to so often.
_ATTEMPTS_WITH_GROUPS = 20
# Where the folds that were asked for can't each hold both classes, these counts are tried.
_FEWER_FOLDS = (3, 2)
# However long the gap is, a forward split learns from about this share of the events or more.
_MIN_SHARE_BEFORE_GAP = 0.5
# Each fold in time holds out so many blocks. One of them then lies in the latest fifth.
_BLOCKS_PER_FOLD = 5


@dataclass(frozen=True)
class Split:
    """Rows to learn from, and rows held out. A row in a gap is in neither."""

    train: Bools
    held: Bools

    def take(self, index: Ints | Bools) -> "Split":
        """The same split on a selection of the rows."""
        return Split(self.train[index], self.held[index])

    def is_usable(self, rows: Rows, trains: Bools | None = None) -> bool:
        """Whether each side has events, and negatives if the rows need some.

        With `trains`, only the rows that it marks count.
        """
        sides = [side if trains is None else side & trains for side in (self.train, self.held)]
        return all(_absent_class(rows, side) is None for side in sides)


def _absent_class(rows: Rows, side: Bools) -> str | None:
    """Name a class that one side of a split needs and lacks."""
    if not (side & rows.y).any():
        return "positives" if rows.needs_negatives else "events"
    if rows.needs_negatives and not (side & ~rows.y).any():
        return "negatives"
    return None


def _random_places(rows: Rows, rng: np.random.Generator, strata: Ints) -> Floats:
    """Place rows at random in (0, 1), so that any range of places is a stratified sample."""
    if rows.groups is not None:
        return _random_places_of_groups(rows.groups, rows.y, rng)
    places = np.empty(len(rows))
    for stratum in range(int(strata.max()) + 1):
        positions = np.flatnonzero(strata == stratum)
        places[positions] = (rng.permutation(len(positions)) + 0.5) / max(len(positions), 1)
    return places


def _random_places_of_groups(groups: Ints, y: Bools, rng: np.random.Generator) -> Floats:
    """Give all rows of a group one place in (0, 1).

    Groups with events are spread evenly by their events, and the others by their rows.
    """
    event_counts = np.bincount(groups, y)
    row_counts = np.bincount(groups)
    with_events = event_counts > 0
    without_events = ~with_events & (row_counts > 0)
    group_places = np.zeros(len(row_counts))
    for in_stratum, counts in ((with_events, event_counts), (without_events, row_counts)):
        order = rng.permutation(np.flatnonzero(in_stratum))
        sizes = counts[order]
        group_places[order] = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
    return group_places[groups]


def random_splits(
    rows: Rows, count: int, share: float, rng: np.random.Generator, spare: Ints | None = None
) -> list[Split]:
    """Hold out `count` separate shares of the rows, one at a time. Empty if it can't be done.

    `spare` is 0 for the rows that train, which must give each side both classes. Each higher number
    is a tier of negatives that is divided without moving those before it.
    """
    if spare is None:
        spare = np.zeros(len(rows), np.intp)
    trains = spare == 0
    # The training negatives are stratum 0, the events 1, and the tiers of spare rows follow.
    strata = np.where(trains, rows.y, spare + 1)
    attempts = 1 if rows.groups is None else _ATTEMPTS_WITH_GROUPS
    for _ in range(attempts):
        row_fold = (_random_places(rows, rng, strata) / share).astype(np.intp)
        splits = [Split(row_fold != fold, row_fold == fold) for fold in range(count)]
        if all(split.is_usable(rows, trains) for split in splits):
            return splits
    return []


def time_cut(time: Floats, share: float) -> float:
    """The moment from which on about `share` of these times lie, with some left before it."""
    moment = float(np.quantile(time, 1 - share, method="higher"))
    after_the_first = time[time > time.min()]
    if len(after_the_first) == 0:
        return moment
    return max(moment, float(after_the_first.min()))


def time_split(rows: Rows, start: float, gap: float, purpose: str) -> Split:
    """Hold out the rows from `start` on, and learn from those more than `gap` before it.

    `purpose` is what messages call the later rows: "test" or "held-out".
    """
    assert rows.time is not None
    split = Split(train=rows.time < start - gap, held=rows.time >= start)
    later = f"The {purpose} period, from {format_moment(start, rows.dated, rows.time_zone)} on,"
    _require_both_classes(rows, split.held, later, purpose)
    training_end = format_moment(start - gap, rows.dated, rows.time_zone)
    earlier = f"The period before the {purpose} rows, up to {training_end},"
    _require_both_classes(rows, split.train, earlier, purpose)
    return split


def forward_split(rows: Rows, share: float, gap: float) -> Split:
    """Hold out the rows of the latest `share` of the events, and learn from earlier ones.

    A gap that would leave too few events to learn from is shortened.
    """
    assert rows.time is not None
    event_times = rows.time[rows.y]
    start = time_cut(event_times, share)
    earliest_end = min(start, time_cut(event_times, 1 - _MIN_SHARE_BEFORE_GAP))
    return time_split(rows, start, min(gap, start - earliest_end), "held-out")


def folds_in_time(rows: Rows, count: int, trains: Bools) -> list[Split]:
    """Cut time into blocks of equally many events, and deal the blocks out to `count` folds.

    Each fold's member learns from every part of the time, but not from the close neighbours of the
    rows that it holds out. The rows that `trains` marks must give each side both classes, and
    the list is empty if they don't.
    """
    assert rows.time is not None
    block_count = count * _BLOCKS_PER_FOLD
    shares = np.arange(1, block_count) / block_count
    event_times = rows.time[rows.y]
    starts = np.unique(np.quantile(event_times, shares, method="higher"))
    # A block that ended at the first event would hold none.
    starts = starts[starts > event_times.min()]
    row_fold = np.searchsorted(starts, rows.time, side="right") % count
    splits = [Split(row_fold != fold, row_fold == fold) for fold in range(count)]
    return splits if all(split.is_usable(rows, trains) for split in splits) else []


def _require_both_classes(rows: Rows, side: Bools, side_name: str, purpose: str) -> None:
    """Refuse a side of a split in time that lacks events or negatives."""
    absent_class = _absent_class(rows, side)
    if absent_class is None:
        return
    assert rows.time is not None
    event_times = rows.time[rows.y]
    first_event = format_moment(np.nanmin(event_times), rows.dated, rows.time_zone)
    last_event = format_moment(np.nanmax(event_times), rows.dated, rows.time_zone)
    first_row = f" (the first is row {side.argmax() + 1})" if side.any() else ""
    fix = "Use data that span more time, or a shorter gap"
    if purpose == "test":
        fix += ", or start the test period elsewhere"
    raise TooFewRows(
        f"{side_name} has no {absent_class} among its {side.sum():,} rows{first_row}. In the time "
        f"column, the events run from {first_event} to {last_event}.",
        f"{fix}.",
    )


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
        return [forward_split(rows, share, gap)]
    attempts = [(count, share)]
    attempts += [(min(folds, count), 1 / folds) for folds in _FEWER_FOLDS if 1 / folds > share]
    for split_count, held_out_share in attempts:
        splits = random_splits(rows, split_count, held_out_share, rng, spare)
        if splits:
            return splits
    training_rows = rows if spare is None else rows.take(spare == 0)
    raise too_few_rows(training_rows, needed=2)


def too_few_to_split(positives: int, negatives: int, needed: int, groups: str = "") -> TooFewRows:
    """Describe classes that can't be put on each side of a split.

    `groups` is a phrase such as " in 3 group(s)", if the events lie in groups.
    """
    where = " in separate groups" if groups else ""
    return TooFewRows(
        f"There are too few positives or negatives to split: {positives:,} positive(s){groups} "
        f"and {negatives:,} negative(s).",
        f"Each class needs at least {needed} rows{where}: "
        "add data, keep more negatives, or widen the event.",
    )


def too_few_rows(rows: Rows, needed: int) -> TooFewRows:
    """Describe these rows as too few to split."""
    groups = ""
    if rows.groups is not None:
        groups = f" in {len(set(rows.groups[rows.y])):,} group(s)"
    negatives = len(rows) - rows.positives
    if rows.needs_negatives:
        return too_few_to_split(rows.positives, negatives, needed, groups)
    return TooFewRows(
        f"There are too few rows to split: {rows.positives:,} with events{groups}, and "
        f"{negatives:,} with a count of 0.",
        f"It takes at least {needed} of each{' in separate groups' if groups else ''}: add rows.",
    )
