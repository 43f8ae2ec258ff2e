"""Small models that tell hard negatives from easy ones, for rows that they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from rareodds._core.metrics import roc_auc
from rareodds._core.ranking import Ranking
from rareodds._core.rows import Rows, at_least_counts
from rareodds._core.sampling import hardness
from rareodds._core.splits import time_cut
from rareodds._core.threads import by_blocks, in_parallel
from rareodds._core.types import Array, Bools, Floats, Ints
from rareodds._features.schema import Schema
from rareodds._learners.ensemble import TreeEnsemble
from rareodds._learners.growing import COMMON, automatic_feature_share, grow
from rareodds._sampling.settings import Settings

#: With fewer positives a pilot is mostly noise.
LEAST_POSITIVES = 40
# Most negatives pass through the pilot, so its trees must be few.
_ROUNDS = 20
# Rows are scored in blocks, so that no copy of a large matrix is made.
_BLOCK = 1 << 15

#: In `Halves`, a row that no pilot learns from, or that no pilot may score.
NEITHER = -1


@dataclass(frozen=True)
class Halves:
    """For each row, the pilot that may learn from it and the pilot that scores it."""

    trains: Array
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
        return Halves(self.trains[index], self.scored_by[index])


def early_block_end(event_times: Floats) -> float:
    """Where the block that trains the pilot ends: after a quarter of the positives."""
    return time_cut(event_times, 0.75)


@dataclass(frozen=True)
class PilotRows:
    """A uniform sample of each class, for the pilots to learn from and be judged on."""

    X: Any
    rows: Rows
    halves: Halves


@dataclass(frozen=True)
class Pilot:
    """The pilots, and how their scores become keep rates: ``min(cap, level · hardness)``."""

    schema: Schema
    members: Sequence[TreeEnsemble]
    mean_negative: float
    level: float = 1.0
    cap: float = 1.0
    #: Release 0.1 averaged the pilots' log keep rates, and fitted its curves to that.
    geometric: bool = False

    def hardness(self, matrix: Any, member: int, threads: int) -> Floats:
        """How much one pilot would like to keep each row."""
        p = expit(self.members[member].margin(matrix, threads))
        return np.asarray(hardness(p, self.mean_negative))

    def crossed_hardness(self, matrix: Any, index: Ints, scored_by: Ints, threads: int) -> Floats:
        """The hardness of some rows, each from the pilot that may score it; 1 if none may."""

        def of_block(part: slice) -> Floats:
            result = np.ones(part.stop - part.start)
            for member in range(len(self.members)):
                own = np.flatnonzero(scored_by[part] == member)
                result[own] = self.hardness(matrix[index[part][own]], member, 1)
            return result

        return by_blocks(of_block, len(index), _BLOCK, threads)

    def rate(self, hard: Floats) -> Floats:
        """The keep rates of rows of this hardness."""
        return np.minimum(self.cap, self.level * hard)

    def rates(self, X: Any, threads: int) -> Floats:
        """Each pilot's keep rate for each row."""
        rows = self.schema.encode(X, threads=threads)
        each = [self.hardness(rows, member, threads) for member in range(len(self.members))]
        return self.rate(np.array(each))

    def log_rate(self, X: Any, threads: int) -> Floats:
        """The log of the chance that a negative like each row was kept, whatever its half."""
        rates = self.rates(X, threads)
        return np.asarray(
            np.log(rates).mean(axis=0) if self.geometric else np.log(rates.mean(axis=0))
        )


@dataclass(frozen=True)
class PilotFit:
    """A fitted pilot, and how it did on rows that it never saw."""

    pilot: Pilot
    useful: bool
    #: A hardness that few negatives exceed.
    top: float
    #: The hardness of a uniform sample of the negatives.
    typical: Floats


def fit_pilot(
    drawn: PilotRows, schema: Schema, prevalence: float, settings: Settings
) -> PilotFit | None:
    """Fit one pilot on each half, and judge it on the other. None if a half has too few rows."""
    rows, halves = drawn.rows, drawn.halves
    parts = [np.flatnonzero(halves.trains == half) for half in range(halves.trains.max() + 1)]
    if not parts or any(_too_few(rows.y[own]) for own in parts):
        return None
    import lightgbm as lgb

    matrix = schema.transform(drawn.X)
    schema = schema.with_typical_values(matrix, None)
    weight = at_least_counts(rows.training_weight())

    def grow_pilot(member: int) -> TreeEnsemble:
        own = parts[member]
        events = int(rows.y[own].sum())
        params = _parameters(events, matrix.shape[1], settings.seed % (2**31 - 2) + member)
        data = lgb.Dataset(
            matrix[own],
            rows.y[own],
            weight=None if weight is None else weight[own],
            categorical_feature=schema.categorical,
            params=params,
        )
        to_source = float(logit(prevalence) + np.log((len(own) - events) / events))
        return TreeEnsemble([grow(params, data, _ROUNDS)], [0], intercept=to_source)

    members = in_parallel(grow_pilot, range(len(parts)), settings.threads)
    p = np.full(len(rows), np.nan)
    for member, trees in enumerate(members):
        own = np.flatnonzero(halves.scored_by == member)
        p[own] = expit(trees.margin(matrix[own], settings.threads))
    scored = ~np.isnan(p)
    if _too_few(rows.y[scored]):
        return None
    negatives = p[scored & ~rows.y]
    mean = float(negatives.mean())
    return PilotFit(
        pilot=Pilot(schema, members, mean),
        useful=_beats_chance(rows.y[scored], p[scored]),
        top=float(hardness(np.quantile(negatives, 0.99), mean)),
        typical=np.where(scored, hardness(p, mean), 1.0)[~rows.y],
    )


def _too_few(y: Bools) -> bool:
    """A split in time gives the pilot only a quarter of the positives."""
    return min(int(y.sum()), int((~y).sum())) < LEAST_POSITIVES // 4


def _beats_chance(y: Bools, p: Floats) -> bool:
    """Whether the ROC AUC is two standard errors above a half."""
    error = np.sqrt((1 / y.sum() + 1 / (~y).sum()) / 12)
    return bool(roc_auc(Ranking.of(Rows(y), p)) > 0.5 + 2 * error)


def _parameters(events: int, width: int, seed: int) -> dict[str, Any]:
    return {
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
        "feature_fraction": automatic_feature_share(width),
        "num_threads": 1,
        "seed": seed,
    }
