"""Choosing the splits of a sample. Each split gives one member, and the rows held out from it."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from rareodds._core.labels import Labels
from rareodds._core.random_numbers import generator
from rareodds._core.splits import (
    Split,
    folds_in_time,
    forward_split,
    held_out_splits,
    time_cut,
)
from rareodds._features.value_counts import SampleCounts
from rareodds._learners.protocol import DEFAULT_FOLDS, MAX_EVENTS_FOR_FOLDS, FoldPlan, Learner
from rareodds._sampling.plan import Sample
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import TooFewRows
from rareodds._support.types import Bools, Ints

# With many events one split is enough, if it holds out enough of them for a curve.
_EVENTS_TO_HOLD_OUT = 600
# That split holds out at least this share of the rows, however many events there are.
_MIN_HELD_OUT_SHARE = 0.1
# The latest rows are those of this share of the events. The forward split holds them out.
_LATEST_SHARE = 0.2

# The rows are placed in the folds tier by tier, so that spare rows, which only some rules ask
# for, move no row of an earlier tier.
_TRAINING_TIER = 0
_PROBE_TIER = 1
_CALIBRATION_TIER = 2
_SPARE_TIER = 3


def choose_splits(
    learner: Learner,
    sample: Sample,
    labels: Labels,
    encoding_counts: SampleCounts | None,
    settings: FitSettings,
) -> list[Split]:
    """Return the splits of the user's own splitter if there is one, and else plan some.

    With a time there is one split, which holds out later rows than it trains on.
    """
    splits = sample.splits or _plan_splits(learner, sample, labels, encoding_counts, settings)
    _require_both_classes(splits, sample)
    return splits


def choose_folds_in_time(learner: Learner, sample: Sample, settings: FitSettings) -> list[Split]:
    """Return folds whose members all learn from some of the latest rows."""
    usual = FoldPlan(count=DEFAULT_FOLDS, share=1 / DEFAULT_FOLDS, seed=settings.seed)
    plan = _with_users_count(learner.folds(usual), settings)
    if plan.count == 1:
        # A lone member can't both learn from the latest rows and be calibrated on them.
        return []
    splits = folds_in_time(sample.rows, plan.count, sample.trains)
    if splits:
        return splits
    # There are too few distinct times, or too few events, for blocks.
    rows = replace(sample.rows, time=None, groups=None)
    rng = generator(plan.seed, "folds")
    return held_out_splits(rows, plan.count, 1 / plan.count, rng, spare=_tiers(sample))


def earlier_forward_split(sample: Sample, gap: float) -> tuple[Split, Bools] | None:
    """Return a split that holds out the middle fifth of the events and all after, and that fifth.

    Whatever is new in the latest rows may have begun a little before them, but hardly so early.
    There is no such split where the events or the distinct times are too few.
    """
    time = sample.rows.time
    assert time is not None
    later_share = 2 * _LATEST_SHARE
    is_earlier = time < time_cut(time[sample.rows.y], later_share)
    share = _LATEST_SHARE / (1 - later_share)
    try:
        among_earlier = forward_split(sample.rows.take(is_earlier), share, gap)
    except TooFewRows:
        return None
    trains, is_middle = np.zeros_like(is_earlier), np.zeros_like(is_earlier)
    trains[is_earlier] = among_earlier.train
    is_middle[is_earlier] = among_earlier.held
    if not Split(trains, is_middle).is_usable(sample.rows, sample.trains):
        return None
    return Split(train=trains, held=is_middle | ~is_earlier), is_middle


def _plan_splits(
    learner: Learner,
    sample: Sample,
    labels: Labels,
    encoding_counts: SampleCounts | None,
    settings: FitSettings,
) -> list[Split]:
    rows = sample.rows
    if encoding_counts is not None:
        # An encoding fold is hidden from a member as a whole, so it is held out as a group is.
        rows = replace(rows, groups=encoding_counts.encoding_fold)
    plan = learner.folds(_default_plan(rows.positives, settings.seed))

    # With nothing to sample or calibrate, the model must be the one that the learner fits alone.
    is_plain_fit = sample.share == 1 and settings.calibration == "none"
    rows_are_independent = rows.groups is None and rows.time is None
    if is_plain_fit and rows_are_independent:
        learners_splits = learner.standalone_splits(rows, labels, plan.seed)
        if learners_splits:
            return learners_splits

    plan = _with_users_count(plan, settings)
    share = plan.share if rows.time is None else _LATEST_SHARE
    rng = generator(plan.seed, "folds")
    return held_out_splits(rows, plan.count, share, rng, settings.gap_for(rows), _tiers(sample))


def _with_users_count(plan: FoldPlan, settings: FitSettings) -> FoldPlan:
    """Return the plan with the number of folds that `cv` asks for, as far as the learner allows."""
    if isinstance(settings.cv, Integral):
        plan = replace(plan, count=int(settings.cv), share=1 / int(settings.cv))
    return replace(plan, count=min(plan.count, plan.most)) if plan.most else plan


def _default_plan(events: int, seed: int) -> FoldPlan:
    """Return folds for a sample with few events, and a single split for one with many."""
    if events <= MAX_EVENTS_FOR_FOLDS:
        return FoldPlan(count=DEFAULT_FOLDS, share=1 / DEFAULT_FOLDS, seed=seed)
    share = max(_MIN_HELD_OUT_SHARE, _EVENTS_TO_HOLD_OUT / events)
    return FoldPlan(count=1, share=share, seed=seed)


def _tiers(sample: Sample) -> Ints:
    """Return the tier of each row of the sample."""
    tiers = np.full(len(sample.trains), _SPARE_TIER)
    tiers[sample.calibrates] = _CALIBRATION_TIER
    tiers[sample.probes] = _PROBE_TIER
    tiers[sample.trains] = _TRAINING_TIER
    return tiers


def _require_both_classes(splits: list[Split], sample: Sample) -> None:
    """Refuse splits that leave one side without an event or without a negative that trains."""
    if not all(split.is_usable(sample.rows, sample.trains) for split in splits):
        y = sample.rows.y[sample.trains]
        raise TooFewRows(
            f"The sample keeps {int((~y).sum()):,} negative(s), which is too few to split.",
            "Raise keep or ratio.",
            cli="Raise --keep or --ratio.",
        )
