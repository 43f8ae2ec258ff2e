"""Training a learner on a sample, with a held-out score for as many rows as is cheap."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from rareodds._core.curve import HeldOut
from rareodds._core.errors import InputError
from rareodds._core.labels import Labels
from rareodds._core.rows import Rows
from rareodds._core.splits import Split, held_out_splits
from rareodds._core.types import Bools, Floats, Ints
from rareodds._models import adapters, tables
from rareodds._models.adapters import Examples, Scorer
from rareodds._models.base import draw_seed, generator
from rareodds._models.boosted import BoostedTrees, base_margin
from rareodds._models.encoding import Encoder
from rareodds._models.forest import Forest
from rareodds._models.learner import Lesson, TreeLearner
from rareodds._models.settings import Settings
from rareodds._models.sieve import Sample
from rareodds._models.trees import count_threads

# Up to this many positives, holding some out for good would cost more than four fits do.
_SCARCE = 3000

#: The logits that one member gives to some rows of the sample.
Member = Callable[[Ints], Floats]


@dataclass(frozen=True)
class Trained:
    """A fitted learner, and the members that scored the rows held out from them."""

    sample: Sample
    scorer: Scorer
    #: For each row of the sample: whether it has a held-out score, and that score.
    held: Bools
    margin: Floats
    members: list[Member]
    #: Whether the learner is the average of its members, and not a fit of its own.
    averaged: bool
    #: Whether the keep rates went in as offsets, so that the scores no longer depend on them.
    offsets: bool
    weight: Floats | None
    #: The log of the overall rate at which the rows were sampled before they came.
    log_upstream: float
    #: The schema of X, if it is a table or a matrix.
    encoder: Encoder | None

    @property
    def log_overall(self) -> float:
        """The log of the overall keep rate, upstream and here."""
        return float(np.log(self.sample.share)) + self.log_upstream

    @cached_property
    def unseen(self) -> tuple[Ints, Floats]:
        """The held-out negatives that no member trained on, and their scores as they would ship."""
        sample = self.sample
        # Another member may have trained on the group of such a row.
        shared = sample.rows.groups is not None and self.averaged and len(self.members) > 1
        index = np.flatnonzero(self.held & ~sample.trains & (not shared))
        if not self.averaged or len(self.members) < 2 or not len(index):
            return index, self.margin[index]
        return index, self.scorer.margin(tables.take(sample.X, index))

    def held_out(self, chosen: Bools | Ints) -> HeldOut:
        """The held-out scores of some rows."""
        log_kept = np.log(self.sample.rate[chosen]) + self.log_upstream
        return HeldOut(
            self.sample.rows.y[chosen],
            self.margin[chosen],
            None if self.weight is None else self.weight[chosen],
            self.log_overall if self.offsets else log_kept,
            log_kept,
            self.scorer.bounded,
        )


def plan_splits(estimator: Any, sample: Sample, labels: Labels, settings: Settings) -> list[Split]:
    """Choose the splits that give held-out scores."""
    rows, seed = sample.rows, settings.seed
    count, share = (4, 0.25) if rows.positives <= _SCARCE else (1, max(0.1, 600 / rows.positives))
    if isinstance(estimator, BoostedTrees):
        # Two models side by side take little longer than one does on two threads.
        count = max(count, 2)
    if isinstance(estimator, TreeLearner):
        seed = draw_seed(estimator.random_state)
        plain = sample.share == 1 and settings.calibration == "none"
        if plain and rows.groups is None and rows.time is None:
            own = estimator._own_splits(replace(rows, y=rows.y == labels.index), seed)
            if own[0].held.any():
                return own
        if isinstance(estimator, Forest):
            count, share = estimator._folds()
    if isinstance(settings.cv, Integral):
        count, share = int(settings.cv), 1 / int(settings.cv)
    if rows.time is not None:
        share = 0.2
    if isinstance(estimator, Forest):
        count = min(count, estimator.n_estimators)
    rng = generator(seed, "folds")
    return held_out_splits(rows, count, share, rng, settings.gap_for(rows), ~sample.trains)


@dataclass(frozen=True)
class _Task:
    sample: Sample
    labels: Labels
    splits: list[Split]
    weight: Floats | None
    #: Minus the log of each row's keep rate over the overall one, signed for the second class.
    offset: Floats | None

    @property
    def second(self) -> Bools:
        return np.asarray(self.sample.rows.y == self.labels.index)


def train(
    estimator: Any, sample: Sample, labels: Labels, splits: list[Split], encoder: Encoder | None
) -> Trained:
    """Fit the learner, which must be a fresh copy, and score the held-out rows."""
    rows: Rows = sample.rows
    boosts = isinstance(estimator, BoostedTrees) or adapters.takes_offsets(estimator)
    offset = None
    if boosts and sample.pilot is not None:
        offset = np.log(sample.rate / sample.share) * (-1 if labels.index else 1)
    task = _Task(sample, labels, splits, rows.training_weight(), offset)
    if isinstance(estimator, TreeLearner):
        assert encoder is not None
        scorer, members, averaged = _train_ours(estimator, task, encoder)
    else:
        scorer, members, averaged = _train_theirs(estimator, task)
    margin, held = np.zeros(len(rows)), np.zeros(len(rows), bool)
    for member, split in zip(members, splits, strict=True):
        margin[split.held], held = member(np.flatnonzero(split.held)), held | split.held
    if np.isnan(margin).any():
        raise InputError("The estimator gave NaN scores.", "Check its features and parameters.")
    upstream = float(np.log(rows.overall_keep_rate()))
    return Trained(
        sample,
        scorer,
        held,
        margin,
        members,
        averaged,
        offset is not None,
        task.weight,
        upstream,
        encoder,
    )


def _train_ours(
    learner: TreeLearner, task: _Task, encoder: Encoder
) -> tuple[Scorer, list[Member], bool]:
    matrix, used = encoder.transform(task.sample.X), np.flatnonzero(task.sample.trains)
    weight, offset = (None if v is None else v[used] for v in (task.weight, task.offset))
    splits = [split.take(used) for split in task.splits]
    lesson = Lesson(tables.take(matrix, used), task.second[used], splits, weight, offset)
    learner._learn(lesson, encoder, task.labels.classes, draw_seed(learner.random_state))
    sign, threads, trees = (
        1 if task.labels.index else -1,
        count_threads(learner.n_jobs),
        learner._trees,
    )

    def member(k: int) -> Member:
        return lambda index: sign * trees.margin(matrix[index], threads, k)

    return Scorer(learner, task.labels.index), [member(k) for k in range(len(splits))], True


def _train_theirs(estimator: Any, task: _Task) -> tuple[Scorer, list[Member], bool]:
    sample, intercept, offset = task.sample, None, task.offset
    if offset is not None:
        weight = None if task.weight is None else task.weight[sample.trains]
        intercept = base_margin(task.second[sample.trains], offset[sample.trains], weight)
        offset = offset + intercept
    y = task.second.astype(int)
    # XGBoost takes nothing but 0 and 1. The others keep their labels, which class_weight may name.
    y = y if adapters.is_xgboost(adapters.last_step(estimator)) else task.labels.classes[y]
    examples = Examples(sample.X, y, task.weight, offset)

    def part(mask: Bools) -> Examples:
        return examples.take(np.flatnonzero(mask & sample.trains))

    fitted = [adapters.fit_on(clone(estimator), part(s.train), part(s.held)) for s in task.splits]
    # A curve fitted on the latest rows only suits the model that never saw them.
    if len(fitted) == 1 and (sample.rows.time is not None or adapters.stops_early(estimator)):
        final = fitted[0]
    else:
        whole = adapters.without_early_stopping(estimator, fitted)
        final = adapters.fit_on(whole, part(sample.trains), None)

    used = np.flatnonzero(sample.trains)
    some = tables.take(sample.X, used[:: len(used) // 5000 + 1])
    scorers = [
        Scorer(model, task.labels.index, intercept).standardised(some) for model in (final, *fitted)
    ]

    def member(scorer: Scorer) -> Member:
        return lambda index: scorer.margin(tables.take(sample.X, index))

    return scorers[0], [member(scorer) for scorer in scorers[1:]], False
