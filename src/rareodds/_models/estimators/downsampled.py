"""What the classifier and the regressor share: the fit in memory, and a learner as a parameter."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self, cast

from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags

from rareodds._core.pending import MatureRows
from rareodds._features import frames
from rareodds._features.history.timing import timing_in_memory
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.builtin.boosted import BoostedTrees
from rareodds._learners.registry import as_learner
from rareodds._models.estimators.base import ModelHolder, model_of
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting.fit import fit
from rareodds._models.importances import importances_of
from rareodds._models.roles import origin_of_times, roles_of_arguments
from rareodds._sampling.memory_rows import MemoryRows, without_keep_rate
from rareodds._sampling.settings import FitSettings
from rareodds._sampling.user_splits import cv_among
from rareodds._support.types import Floats, Ints


class DownsampledEstimator(MetaEstimatorMixin, ModelHolder):
    """An estimator that trains a learner on every event and a fraction of the negatives."""

    estimator: Any
    cv: Any
    gap: Any
    n_jobs: int | None
    keep_rate_: float
    sample_indices_: Ints

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of what the learner has learnt, in the order of X's columns.

        For boosted trees that is the gain of the column's splits, and for the other built-in
        learners the spread of its contributions. Any other learner gives its own importances.
        """
        return importances_of(model_of(self))

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as for any scikit-learn estimator.

        Parameters
        ----------
        **params
            The new values, by name. If `estimator` is None, a name such as
            ``estimator__max_depth`` sets that parameter of the default `BoostedTrees`.

        Returns
        -------
        self
            This estimator.
        """
        sets_learners_parameter = any(name.startswith("estimator__") for name in params)
        learner = params.get("estimator", self.estimator)
        if sets_learners_parameter and learner is None:
            params["estimator"] = BoostedTrees()
        super().set_params(**params)
        return self

    def __sklearn_clone__(self) -> Self:
        try:
            return cast(Self, super().__sklearn_clone__())
        except RuntimeError:
            # `clone` refuses an estimator that copies its parameters, as CatBoost does.
            return type(self)(**deepcopy(self.get_params(deep=False)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        estimator = BoostedTrees() if self.estimator is None else self.estimator
        if hasattr(estimator, "__sklearn_tags__"):
            # It takes whatever input its learner takes.
            learners_tags = get_tags(estimator).input_tags
            for name in ("sparse", "allow_nan", "string", "positive_only"):
                setattr(tags.input_tags, name, getattr(learners_tags, name))
        return tags

    def _fit_model(
        self,
        X: Any,
        y: Any,
        read_rows: Callable[..., MatureRows],
        *,
        time: Any,
        as_of: Any,
        **per_row: Any,
    ) -> FittedModel:
        """Fit a model. `read_rows` checks y and the arguments that have a value for each row."""
        settings = FitSettings.of(self)
        time = frames.column_or_values(X, time)
        time, timing = timing_in_memory(X, time, self.gap, as_of, per_row["groups"], self.cv)
        settings = replace(settings, gap=timing.gap)
        mature = read_rows(y, gap=timing.gap, as_of=as_of, time=time, **per_row)
        frames.check_lengths(X, mature.given_rows)
        X_mature = frames.take(X, mature.positions)
        if not mature.are_all:
            settings = replace(settings, cv=cv_among(self.cv, mature.positions))

        with mature.in_messages():
            rows = with_rule_columns(mature.rows, settings.rule, X_mature)
            learner = as_learner(self.estimator)
            learner = without_keep_rate(learner, X_mature, rows.y, per_row["keep_rate"])
            source = MemoryRows(X_mature, rows, mature.labels, settings)
            model = fit(source, learner, settings).model
        roles = roles_of_arguments(X, y, rows, time=time, gap=timing.remembered_gap, **per_row)
        model = model.with_training(
            roles=roles,
            origin=origin_of_times(rows, roles.time),
            sample_indices=mature.positions[model.training.sample_indices],
        )
        return model.with_findings((*timing.findings, *mature.findings))

    def _current_model(self) -> FittedModel:
        # `n_jobs` may be set after the fit. The copy is kept, so that later calls find its caches.
        if self._checked_model().scoring.n_jobs != self.n_jobs:
            self._fitted_model = self._fitted_model.with_scoring(n_jobs=self.n_jobs)
        return self._fitted_model
