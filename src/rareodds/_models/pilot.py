"""Small models that tell hard negatives from easy ones, for rows that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from rareodds._core.metrics import roc_auc
from rareodds._core.ranking import Ranking
from rareodds._core.rows import Rows, at_least_counts
from rareodds._core.sampling import hardness
from rareodds._core.splits import time_cut
from rareodds._core.types import Array, Floats, Ints
from rareodds._models.encoding import Encoder
from rareodds._models.settings import Settings
from rareodds._models.trees import COMMON, Trees, in_parallel

#: With fewer positives a pilot is mostly noise.
LEAST_POSITIVES = 40
#: The positives that one pilot learns from, at most.
MOST_POSITIVES = 2500

#: In `Halves`, a row that no pilot learns from, or that no pilot may score.
NEITHER = -1


@dataclass(frozen=True)
class Halves:
    """For each row, the pilot that may learn from it and the pilot that scores it."""

    teaches: Array
    scored_by: Array

    @classmethod
    def at_random(cls, coin: Any) -> "Halves":
        """Two pilots. A pilot that saw a row's label would leak it through the keep rate."""
        half = np.asarray(coin, np.int8)
        return cls(half, 1 - half)

    @classmethod
    def in_time(cls, time: Floats, cut: float, gap: float) -> "Halves":
        """One pilot, which learns from the rows before `cut` and scores only later ones."""
        return cls(np.where(time < cut, 0, NEITHER), np.where(time >= cut + gap, 0, NEITHER))

    @classmethod
    def of(cls, rows: Rows, gap: float, rng: np.random.Generator) -> "Halves":
        """Halves that respect time if there is one, and else groups."""
        if rows.time is not None:
            return cls.in_time(rows.time, early_block_end(rows.time[rows.y]), gap)
        if rows.groups is None:
            return cls.at_random(rng.integers(2, size=len(rows), dtype=np.int8))
        return cls.at_random(rng.integers(2, size=rows.groups.max() + 1)[rows.groups])

    def take(self, index: Ints) -> "Halves":
        """The same halves on a selection of the rows."""
        return Halves(self.teaches[index], self.scored_by[index])


def early_block_end(event_times: Floats) -> float:
    """Where the block that teaches the pilot ends: after a quarter of the positives."""
    return time_cut(event_times, 0.75)


def lesson_size(positives: int) -> tuple[int, int]:
    """How many positives and negatives both pilots need together."""
    positives = min(positives, 2 * MOST_POSITIVES)
    return positives, max(2 * positives, 5000)


@dataclass(frozen=True)
class Pilot:
    """The pilots, and how their scores become keep rates: ``min(cap, level · hardness)``."""

    encoder: Encoder
    members: Sequence[Trees]
    mean_negative: float
    level: float = 1.0
    cap: float = 1.0

    def hardness(self, matrix: Any, member: int, threads: int) -> Floats:
        """How much one pilot would like to keep each row."""
        p = expit(self.members[member].margin(matrix, threads))
        return np.asarray(hardness(p, self.mean_negative))

    def crossed_hardness(self, matrix: Any, index: Ints, scored_by: Ints, threads: int) -> Floats:
        """The hardness of some rows, each from the pilot that may score it; 1 if none may."""
        result = np.ones(len(index))
        for member in range(len(self.members)):
            own = np.flatnonzero(scored_by == member)
            for start in range(0, len(own), 1 << 15):
                part = own[start : start + (1 << 15)]
                result[part] = self.hardness(matrix[index[part]], member, threads)
        return result

    def rate(self, hard: Floats) -> Floats:
        """The keep rates of rows of this hardness."""
        return np.minimum(self.cap, self.level * hard)

    def log_rates(self, X: Any, threads: int) -> Floats:
        """The log keep rate of new rows: one line for each pilot."""
        matrix = self.encoder.transform(X)
        each = [self.hardness(matrix, member, threads) for member in range(len(self.members))]
        return np.log(self.rate(np.array(each)))


@dataclass(frozen=True)
class Trial:
    """A fitted pilot, and how it did on rows that it never saw."""

    pilot: Pilot
    useful: bool
    #: A hardness that few negatives exceed.
    top: float


def fit_pilot(
    matrix: Any, rows: Rows, halves: Halves, prevalence: float, encoder: Encoder, settings: Settings
) -> Trial | None:
    """Fit on a uniform sample of each class. None if a half has too few of one."""
    weight = at_least_counts(rows.training_weight())
    lessons = [np.flatnonzero(halves.teaches == k) for k in range(halves.teaches.max() + 1)]
    counts = [(int(rows.y[own].sum()), int((~rows.y[own]).sum())) for own in lessons]
    if not counts or np.min(counts) < LEAST_POSITIVES // 4:
        return None

    def fit(member: int) -> Trees:
        own, (events, others) = lessons[member], counts[member]
        params = {
            **COMMON,
            "objective": "binary",
            "metric": "none",
            "learning_rate": 0.3,
            # Whatever a pilot overfits is noise in the keep rates, so few positives get few leaves.
            "num_leaves": int(np.clip(events // 30, 4, 15)),
            "min_data_in_leaf": 20,
            "lambda_l2": 5.0,
            "max_delta_step": 2.0,
            "max_bin": 31,
            "feature_fraction": min(0.7, max(120 / matrix.shape[1], 0.1)),
            "num_threads": 1,
            "seed": settings.seed % (2**31 - 2) + member,
        }
        data = lgb.Dataset(
            matrix[own],
            rows.y[own],
            weight=None if weight is None else weight[own],
            categorical_feature=encoder.categorical,
            params=params,
        )
        shift = float(logit(prevalence) + np.log(others / events))
        return Trees([lgb.train(params, data, 20)], [0], intercept=shift)

    members = in_parallel(fit, range(len(lessons)), settings.threads)
    p = np.full(len(rows), np.nan)
    for member, trees in enumerate(members):
        own = np.flatnonzero(halves.scored_by == member)
        p[own] = expit(trees.margin(matrix[own], settings.threads))
    scored = ~np.isnan(p)
    events, others = int((scored & rows.y).sum()), int((scored & ~rows.y).sum())
    if min(events, others) < LEAST_POSITIVES // 4:
        return None
    negatives = p[scored & ~rows.y]
    pilot = Pilot(encoder, members, float(negatives.mean()))
    # Two standard errors above what chance gives.
    chance = 0.5 + 2 * np.sqrt((1 / events + 1 / others) / 12)
    useful = roc_auc(Ranking.of(Rows(rows.y[scored]), p[scored])) > chance
    top = float(hardness(np.quantile(negatives, 0.99), pilot.mean_negative))
    return Trial(pilot, bool(useful), top)
