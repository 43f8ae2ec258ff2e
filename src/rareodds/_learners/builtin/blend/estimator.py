"""The public `Blend`, and the learner that fits it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from rareodds._core import checks
from rareodds._learners.builtin.blend.growing import BlendGrower, GrownBlend, Part
from rareodds._learners.builtin.blend.kinds import KINDS, QUICK, Kind
from rareodds._learners.builtin.boosting import (
    BoostingLearner,
    BoostingRows,
    Growth,
    automatic_patience,
    automatic_schedule,
    folds_for,
)
from rareodds._learners.builtin.conventions import check_whole_number
from rareodds._learners.builtin.encoded import EncodedSet
from rareodds._learners.builtin.tree_learner import TreeClassifier
from rareodds._learners.protocol import MAX_EVENTS_FOR_FOLDS, FoldPlan, LearnerFit, TrainingSet
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._learners.trees.growing import limits_for_strata
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.training import BLEND_OUT_OF_TIME, BLEND_WEIGHTS

# The bins of each feature, on all but wide tables. More would not fit a byte.
_USUAL_BINS = 255
# With few events, each member should learn from most of them. More folds lower the log loss further
# where the events stand well apart, but the model's size and its time grow with them.
_FOLDS = 6
# With few events the held-out loss is noisy, and the usual patience stops too soon. About this many
# times as much took 0.1% to 0.9% off the tuning tables' log loss, for a third more time.
_PATIENCE_FACTOR_FOR_FEW_EVENTS = 3
# With many events, a bare blend has two splits that each hold out this share of the rows.
_HELD_OUT_SHARE_OF_MANY = 0.15
# With a time, a trial of one member comes before those that ship, which grow the same trees.
_TRIALS_SHARE_OF_SECONDS = 1 / (_FOLDS + 1)


class Blend(TreeClassifier):
    """Several kinds of boosted trees, weighted on held-out rows.

    It spends more seconds than `BoostedTrees` for a lower log loss. The fitted model is plain
    trees, so it is saved, explained and exported in the same ways. By itself it is a classifier.
    Inside a `DownsampledRegressor` it learns a rate from counts.

    Parameters
    ----------
    max_seconds : float, optional
        About how long the trees may take to grow. It never cuts the quickest kind short, which
        takes as long as `BoostedTrees`. With a limit, the model depends on the machine's speed.
    n_estimators : int
        The most trees of one kind in one member. Early stopping usually comes first. A lower number
        gives a smaller model, which a SQL query may need.
    max_depth : int, optional
        The most splits on the way to a leaf. None sets no limit.
    max_bins : int or "auto"
        The most bins that a feature's values are sorted into. "auto" is 255, and down to 15 on wide
        tables.
    monotonic_cst, categorical_features, numeric_features, ignored_features, target_encoding
        As for `BoostedTrees`.
    n_jobs : int, optional
        The number of threads. None uses every core.
    random_state : int, optional
        The seed. With the same seed and rows, and no `max_seconds`, a fit gives the same trees.

    Attributes
    ----------
    classes_, feature_importances_, n_features_in_, feature_names_in_
        As for `BoostedTrees`.

    Examples
    --------
    >>> import numpy as np
    >>> from rareodds import Blend, DownsampledClassifier
    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> y = np.where(X[:, 0] > 0.85, "fraud", "fine")
    >>> model = DownsampledClassifier(Blend(max_seconds=1), random_state=0).fit(X, y)
    >>> model.predict([[0.2, 0.5], [0.97, 0.5]]).tolist()
    ['fine', 'fraud']
    """

    def __init__(
        self,
        *,
        max_seconds: float | None = None,
        n_estimators: int = 2000,
        max_depth: int | None = None,
        max_bins: int | str = "auto",
        monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
        categorical_features: Sequence[str | int] | None = None,
        numeric_features: Sequence[str | int] | None = None,
        ignored_features: Sequence[str] | None = None,
        target_encoding: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.max_seconds = max_seconds
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.target_encoding = target_encoding
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> "BlendLearner":
        return BlendLearner(self)


@dataclass(frozen=True, kw_only=True)
class BlendFit(LearnerFit):
    """A blend's fit, which also tells what the blend is made of."""

    blend: GrownBlend


@dataclass(frozen=True)
class BlendLearner(BoostingLearner):
    """Grows a `Blend`."""

    # Three times the negatives took 1.4% off the log loss of a tuning table with many events.
    sample_multiple = 3.0

    #: The kinds, weights and numbers of trees, once a trial has settled them.
    settled_parts: tuple[Part, ...] = ()
    #: Whether `max_seconds` cut that trial short.
    trial_ran_out_of_time: bool = False

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Blend)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_whole_number(self.estimator, "n_estimators", minimum=1)
        if self.estimator.max_seconds is not None:
            checks.positive(self.estimator.max_seconds, "max_seconds")

    def fit(self, training: TrainingSet) -> BlendFit:
        start = time.perf_counter()
        encoded = EncodedSet.of(training)
        blend = self._blend(encoded, self.shared_params(encoded, training.labels.sign))
        seconds_of_one = (time.perf_counter() - start) / len(training.splits)
        fit = self.as_fit(training, encoded, blend.ensemble, seconds_of_one)
        findings = [*fit.findings, _about_weights(blend.parts)]
        if blend.ran_out_of_time or self.trial_ran_out_of_time:
            findings.append(BLEND_OUT_OF_TIME.finding(seconds=self.estimator.max_seconds))
        return BlendFit(**vars(replace(fit, findings=findings)), blend=blend)

    def grow(self, encoded: EncodedSet, params: dict[str, Any]) -> TreeEnsemble:
        return self._blend(encoded, params).ensemble

    def stopped_at(self, fit: LearnerFit) -> int:
        assert isinstance(fit, BlendFit)
        return max(part.trees for part in fit.blend.parts)

    def with_trees(self, count: int, fit: LearnerFit) -> Self:
        # Folds in time could flatter the kinds that recognise rows, so the trial's weights stand.
        assert isinstance(fit, BlendFit)
        factor = min(count, self.estimator.n_estimators) / self.stopped_at(fit)
        parts = tuple(replace(part, trees=round(factor * part.trees)) for part in fit.blend.parts)
        return replace(self, settled_parts=parts, trial_ran_out_of_time=fit.blend.ran_out_of_time)

    def standalone_folds(self, events: int) -> tuple[int, float]:
        if events > MAX_EVENTS_FOR_FOLDS:
            return 2, _HELD_OUT_SHARE_OF_MANY
        return folds_for(events, _FOLDS)

    def folds(self, usual: FoldPlan) -> FoldPlan:
        has_folds = usual.count > 1
        return super().folds(replace(usual, count=_FOLDS, share=1 / _FOLDS) if has_folds else usual)

    def _blend(self, encoded: EncodedSet, shared_params: dict[str, Any]) -> GrownBlend:
        params = shared_params | self.boosting_params(encoded, _USUAL_BINS)
        grower = BlendGrower(
            encoded,
            BoostingRows.of(encoded, params),
            lambda kind: self._growth(kind, encoded, params),
            threads=params["num_threads"],
        )
        if self.settled_parts:
            return grower.repeat(self.settled_parts)
        seconds = self.estimator.max_seconds
        if seconds is not None and encoded.is_trial:
            seconds *= _TRIALS_SHARE_OF_SECONDS
        return grower.search(seconds)

    def _growth(self, kind: Kind, encoded: EncodedSet, params: dict[str, Any]) -> Growth:
        row_count, width = encoded.shape
        params = (
            params | kind.params(width) | self.size_limits(kind.leaves, kind.least_rows_of_leaf)
        )
        params |= limits_for_strata(params, row_count, encoded.worth_of_row)
        schedule = None
        if kind.learning_rate is None:
            schedule = automatic_schedule(encoded, ("num_leaves", "lambda_l2", "learning_rate"))
            params |= schedule.params_at(1.0)
        patience = automatic_patience(params["learning_rate"])
        if kind is not QUICK and encoded.has_few_events:
            patience *= _PATIENCE_FACTOR_FOR_FEW_EVENTS
        max_trees = self.estimator.n_estimators
        return Growth(params=params, max_trees=max_trees, patience=patience, schedule=schedule)


def _about_weights(parts: tuple[Part, ...]) -> Finding:
    total = sum(part.weight for part in parts)
    by_weight = sorted(parts, key=lambda part: -part.weight)
    shares = ", ".join(f"{part.kind.name} {part.weight / total:.0%}" for part in by_weight)
    return BLEND_WEIGHTS.finding(kept=len(parts), kinds=len(KINDS), shares=shares)
