"""Small models that tell hard negatives from easy ones, for rows that they never saw.

For counts, the log of the exposure is an offset of their logits. So a zero is kept about in
proportion to its expected count, and no zero of a long exposure stands for many others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rareodds._core.metrics.estimates import roc_auc
from rareodds._core.metrics.ranking import Ranking
from rareodds._core.rows import Rows, scaled_to_counts
from rareodds._core.sampling import hardness
from rareodds._core.splits import time_cut
from rareodds._features.matrices import Encoded, count_encoded, rows_at
from rareodds._features.schema import Schema
from rareodds._features.staleness.lasting import lasting_schema
from rareodds._learners.offsets import starting_intercept
from rareodds._learners.trees.ensemble import PortableTrees, TreeEnsemble
from rareodds._learners.trees.growing import (
    COMMON_PARAMS,
    MAX_LEAF_STEP,
    automatic_feature_share,
    grow_model,
)
from rareodds._learners.trees.schedule import interpolated
from rareodds._sampling.settings import FitSettings
from rareodds._support.pickling import Picklable
from rareodds._support.threads import by_blocks, in_parallel
from rareodds._support.types import Array, Bools, Floats, Ints, Rate

#: With fewer events than this, a pilot is mostly noise.
MIN_EVENTS_FOR_PILOT = 40
# The rows of each class that one pilot needs. A split in time gives it a quarter of the events.
_MIN_ROWS_PER_CLASS = MIN_EVENTS_FOR_PILOT // 4
# With a split in time, the share of the events that come after the rows which train the pilot.
_LATER_EVENT_SHARE = 0.75

# Most negatives pass through the pilot, so its trees must be few.
_TREE_COUNT = 20
_LEARNING_RATE = 0.3
# A pilot that ships is part of the score, so it is worth more trees where it has the events for
# them. That took up to 11% off a forest's log loss. This gives the trees at two numbers of events.
_TREES_BY_EVENTS_IF_SHIPPED = {100: _TREE_COUNT, 300: 100}
# Whatever a pilot overfits is noise in the keep rates, so a tree gets one leaf for so many events.
_EVENTS_PER_LEAF = 30
_MIN_LEAVES = 4
_MAX_LEAVES = 15
# LightGBM's seeds are 32-bit integers, and the second pilot adds 1 to ours.
_SEED_LIMIT = 2**31 - 2

# The share of the negatives' total hardness that lies above `PilotFit.top`. A share of the rows
# would not do: where the events stand well apart, fewer than 1% of the negatives are hard at all.
_HARDNESS_ABOVE_TOP = 0.01
# Rows are scored in blocks, so that no copy of a large matrix is made.
_BLOCK_ROWS = 1 << 15

#: In a `PilotAssignment`, it marks a row that no pilot learns from, or that no pilot may score.
NO_PILOT = -1


@dataclass(frozen=True)
class PilotAssignment:
    """For each row, the number of the pilot that may learn from it, and of the one that scores it.

    They are never the same: a pilot that saw a row's label would leak it through the keep rate.
    """

    trains: Array
    scored_by: Array

    @classmethod
    def at_random(cls, coin: Any) -> "PilotAssignment":
        """Assign the rows to two pilots by a coin toss for each. Each scores the other's rows."""
        half = np.asarray(coin, np.int8)
        return cls(trains=half, scored_by=1 - half)

    @classmethod
    def in_time(cls, time: Floats, event_times: Floats, gap: float) -> "PilotAssignment":
        """Assign the early rows to one pilot, which scores only those that follow after the gap."""
        training_end = early_block_end(event_times)
        # A long gap would leave it no row to score. Every label here is mature, so it may be short.
        latest_start = max(training_end, float(np.median(event_times)))
        scoring_start = min(training_end + gap, latest_start)
        return cls(
            trains=np.where(time < training_end, 0, NO_PILOT),
            scored_by=np.where(time >= scoring_start, 0, NO_PILOT),
        )

    @classmethod
    def of(cls, rows: Rows, gap: float, rng: np.random.Generator) -> "PilotAssignment":
        """Assign the rows by their time if they have one, or else at random by whole groups."""
        if rows.time is not None:
            return cls.in_time(rows.time, rows.time[rows.y], gap)
        if rows.groups is None:
            return cls.at_random(rng.integers(2, size=len(rows), dtype=np.int8))
        coin_of_group = rng.integers(2, size=rows.groups.max() + 1)
        return cls.at_random(coin_of_group[rows.groups])

    def take(self, index: Ints) -> "PilotAssignment":
        """Return the assignment of the rows at these positions."""
        return PilotAssignment(self.trains[index], self.scored_by[index])


def early_block_end(event_times: Floats) -> float:
    """Return the time at which the rows that train the pilot end: after a quarter of the events."""
    return time_cut(event_times, _LATER_EVENT_SHARE)


@dataclass(frozen=True)
class PilotRows:
    """A uniform sample of each class, for the pilots to learn from and be judged on."""

    X: Any
    rows: Rows
    assignment: PilotAssignment


@dataclass(frozen=True)
class Pilot(Picklable):
    """One or two pilots, and how their scores become keep rates.

    A row's keep rate is ``min(cap, sampling_scale · hardness)``.
    """

    schema: Schema
    members: Sequence[TreeEnsemble]
    #: The mean probability that the pilots give to negatives which they never saw.
    mean_negative: float
    sampling_scale: float = 1.0
    cap: float = 1.0
    #: Whether the mean of the pilots' keep rates is geometric. The curve is fitted to that mean.
    geometric: bool = False
    #: For counts, the mean exposure of the zeros. The pilots' own margins hold for that exposure.
    mean_exposure: float = 1.0

    def expect_rows(self, count: float) -> None:
        """Announce work that no single call will show in time, as a number of rows to score."""
        for member in self.members:
            member.expect_rows(count)

    def hardness(self, rows: Encoded, member: int, threads: int, offset: Rate = 0.0) -> Floats:
        """Return how much one pilot takes each row for an event."""
        p = expit(self.members[member].margin(rows, threads) + offset)
        return np.asarray(hardness(p, self.mean_negative))

    def crossed_hardness(
        self, encoded: Encoded, index: Ints, scored_by: Ints, exposure: Floats | None, threads: int
    ) -> Floats:
        """Return the hardness of the rows at `index`, each from the pilot that may score it.

        `scored_by` and `exposure` have a value for each of those rows. A row that no pilot may
        score gets the average hardness, which is 1, or else one that follows its exposure.
        """

        def hardness_of_block(block: slice) -> Floats:
            result, offset = np.ones(block.stop - block.start), np.zeros(block.stop - block.start)
            if exposure is not None:
                result = hardness(exposure[block], self.mean_exposure)
                offset = np.log(exposure[block] / self.mean_exposure)
            for member in range(len(self.members)):
                assigned = np.flatnonzero(scored_by[block] == member)
                rows = rows_at(encoded, index[block][assigned])
                result[assigned] = self.hardness(rows, member, threads=1, offset=offset[assigned])
            return result

        return by_blocks(hardness_of_block, len(index), _BLOCK_ROWS, threads)

    def rate(self, row_hardness: Floats) -> Floats:
        """Return the keep rates of rows of this hardness."""
        return np.minimum(self.cap, self.sampling_scale * row_hardness)

    def rates(self, X: Any, threads: int) -> Floats:
        """Return each pilot's keep rate for each row, as pilots by rows."""
        rows = self.schema.encode(X, threads=threads)
        # Neither pilot can see that the other does as much work as it does.
        self.expect_rows(count_encoded(rows) * (len(self.members) - 1))
        by_member = [self.hardness(rows, member, threads) for member in range(len(self.members))]
        return self.rate(np.array(by_member))

    def log_rate(self, X: Any, threads: int) -> Floats:
        """Return the log of the chance that a negative like each row was kept, by either pilot."""
        rates = self.rates(X, threads)
        if self.geometric:
            return np.asarray(np.log(rates).mean(axis=0))
        return np.asarray(np.log(rates.mean(axis=0)))


@dataclass(frozen=True)
class PilotFit:
    """A fitted pilot, and how it did on rows that it never saw."""

    pilot: Pilot
    #: Whether it ranks the rows clearly better than chance.
    beats_chance: bool
    #: A hardness at which a cap would cost the sample few hard negatives.
    top: float
    #: The hardness of a uniform sample of the negatives.
    negatives_hardness: Floats


def fit_pilot(
    pilot_rows: PilotRows, schema: Schema, base_rate: float, settings: FitSettings, ships: bool
) -> PilotFit | None:
    """Fit each pilot on its rows, and judge it on others. Return None if those are too few.

    `ships` says whether the pilots will be a term of the model's score.
    """
    y, assignment = pilot_rows.rows.y, pilot_rows.assignment
    pilot_count = assignment.trains.max() + 1
    training_rows = [np.flatnonzero(assignment.trains == pilot) for pilot in range(pilot_count)]
    if pilot_count == 0 or any(_has_too_few_of_a_class(y[index]) for index in training_rows):
        return None
    import lightgbm as lgb

    # A learner of the user's own may read what goes stale, and the pilot may ship with it.
    schema = lasting_schema(schema, pilot_rows.X)
    names = schema.names
    schema = schema.sorted_by_name()
    matrix = schema.transform(pilot_rows.X)
    schema = schema.with_typical_values(matrix, None)
    weight = scaled_to_counts(pilot_rows.rows.training_weight())
    exposure = pilot_rows.rows.times_exposure(np.ones(len(y)))
    mean_exposure = float(exposure[~y].mean())
    # Without exposures that differ there is no offset, and LightGBM finds its own start.
    offset = np.log(exposure / mean_exposure) if np.ptp(exposure) > 0 else None

    def grow_pilot(member: int) -> TreeEnsemble:
        index = training_rows[member]
        events = int(y[index].sum())
        trees = round(interpolated(events, _TREES_BY_EVENTS_IF_SHIPPED)) if ships else _TREE_COUNT
        seed = settings.seed % _SEED_LIMIT + member
        params = _lightgbm_params(events, trees, matrix.shape[1], seed)
        own_weight = None if weight is None else weight[index]
        start = 0.0 if offset is None else starting_intercept(y[index], offset[index], own_weight)
        dataset = lgb.Dataset(
            matrix[index],
            y[index],
            weight=own_weight,
            init_score=None if offset is None else start + offset[index],
            categorical_feature=schema.categorical_matrix_columns,
            params=params,
        )
        # This moves its logits from the odds of the rows that it learns from to those of all rows.
        intercept = start + float(logit(base_rate) + np.log((len(index) - events) / events))
        return TreeEnsemble([grow_model(params, dataset, trees)], [0], intercept=intercept)

    members = in_parallel(grow_pilot, range(pilot_count), settings.threads)
    margin = np.full(len(y), np.nan)
    for member, ensemble in enumerate(members):
        assigned = np.flatnonzero(assignment.scored_by == member)
        margin[assigned] = ensemble.margin(matrix[assigned], settings.threads)
    if _has_too_few_of_a_class(y[~np.isnan(margin)]):
        return None
    members = [PortableTrees(member, schema).in_order(names).ensemble for member in members]
    return _judge(schema.in_order(names), members, y, margin, exposure, mean_exposure)


def _judge(
    schema: Schema,
    members: list[TreeEnsemble],
    y: Bools,
    margin: Floats,
    exposure: Floats,
    mean_exposure: float,
) -> PilotFit:
    """Sum up the pilots' margins for rows that they never saw. It is NaN for the others."""
    is_scored = ~np.isnan(margin)
    p = expit(margin + np.log(exposure / mean_exposure))
    p_of_negatives = p[is_scored & ~y]
    mean_negative = float(p_of_negatives.mean())
    row_hardness = np.where(
        is_scored, hardness(p, mean_negative), hardness(exposure, mean_exposure)
    )
    # Where an event ends its row's exposure, events look unlikely although their rates are high.
    rankings = (p, expit(margin))
    return PilotFit(
        pilot=Pilot(schema, members, mean_negative, mean_exposure=mean_exposure),
        beats_chance=any(_beats_chance(y[is_scored], ranking[is_scored]) for ranking in rankings),
        top=_top(row_hardness[is_scored & ~y]),
        negatives_hardness=row_hardness[~y],
    )


def _top(row_hardness: Floats) -> float:
    """Return the lowest of these values at which a cap takes little from their sum."""
    descending = np.sort(row_hardness)[::-1]
    taken_by_cap = np.cumsum(descending) - descending * np.arange(1, len(descending) + 1)
    return float(descending[taken_by_cap <= _HARDNESS_ABOVE_TOP * descending.sum()][-1])


def _has_too_few_of_a_class(y: Bools) -> bool:
    return min(int(y.sum()), int((~y).sum())) < _MIN_ROWS_PER_CLASS


def _beats_chance(y: Bools, p: Floats) -> bool:
    """Whether the ROC AUC is two standard errors above a half."""
    # This is the standard error of the Mann-Whitney statistic for scores that are pure noise.
    standard_error = np.sqrt((1 / y.sum() + 1 / (~y).sum()) / 12)
    return bool(roc_auc(Ranking.of(Rows(y), p)) > 0.5 + 2 * standard_error)


def _lightgbm_params(events: int, trees: int, width: int, seed: int) -> dict[str, Any]:
    """Return the parameters of a small, coarse model that learns in few steps."""
    return {
        **COMMON_PARAMS,
        "objective": "binary",
        "metric": "none",
        # More trees take shorter steps, and yet get further.
        "learning_rate": _LEARNING_RATE * (_TREE_COUNT / trees) ** 0.5,
        "num_leaves": int(np.clip(events // _EVENTS_PER_LEAF, _MIN_LEAVES, _MAX_LEAVES)),
        "min_data_in_leaf": 20,
        "lambda_l2": 5.0,
        "max_delta_step": MAX_LEAF_STEP,
        "max_bin": 31,
        "feature_fraction": automatic_feature_share(width),
        "num_threads": 1,
        "seed": seed,
    }
