"""What the built-in learners share: they read raw tables, and what they learn holds no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from rareodds._core.errors import InputError, plain
from rareodds._core.labels import Labels
from rareodds._core.odds import both_columns
from rareodds._core.rows import Rows, read_rows
from rareodds._core.threads import count_threads
from rareodds._core.types import Array, Bools, Floats
from rareodds._features import frames
from rareodds._features.frames import Header
from rareodds._features.schema import Schema
from rareodds._learners.conventions import binary_target, record_header
from rareodds._learners.protocol import Portable
from rareodds._learners.scikit import ScikitLearner
from rareodds._learners.scikit_margins import EstimatorMargin


class BuiltinClassifier(ClassifierMixin, BaseEstimator):
    """A binary classifier that reads numbers, text, categories and dates."""

    n_jobs: int | None
    classes_: Array
    _portable: Portable

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a sparse matrix, or a pandas, Polars or Arrow table."""
        learner = self._learner()
        learner.check_parameters()
        X = frames.indexable(X)
        schema = learner.schema(X)
        rows, labels = read_rows(binary_target(y, self), sample_weight=sample_weight)
        frames.check_lengths(X, len(rows))
        if rows.weight is not None:
            used = np.flatnonzero(rows.weight)
            X, rows = frames.take(X, used), rows.take(used)
        hold(self, learner.learn_alone(X, rows, labels, schema), labels.classes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_`, on the scale of the rows that it was trained on."""
        p = portable_of(self).probability(X, count_threads(self.n_jobs), type(self).__name__)
        return both_columns(p, 1)

    def predict(self, X: Any) -> Array:
        """The more probable class."""
        second = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[second.astype(int)])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits, or of the spread of a linear score."""
        return portable_of(self).importances()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learner(self) -> "BuiltinLearner":
        raise NotImplementedError


def portable_of(classifier: BuiltinClassifier) -> Portable:
    """What a fitted classifier has learnt."""
    check_is_fitted(classifier, "_portable")
    return classifier._portable  # noqa: SLF001


def hold(classifier: BuiltinClassifier, learnt: Portable, classes: Array) -> None:
    """Make a classifier the fitted one that has learnt this."""
    classifier._portable = learnt  # noqa: SLF001
    classifier.classes_ = classes
    record_header(classifier, learnt.schema.header)


@dataclass(frozen=True)
class BuiltinMargin(EstimatorMargin):
    """The logit of a fitted `BuiltinClassifier`."""

    encodes = True

    def logits(self, X: Any) -> Floats:
        threads = count_threads(self.estimator.n_jobs)
        return self.labels.sign * portable_of(self.estimator).margin(X, threads, self.name)

    @property
    def bounded(self) -> bool:
        return portable_of(self.estimator).bounded

    def portable(self, schema: Schema | None) -> Portable:
        return portable_of(self.estimator)


class BuiltinLearner(ScikitLearner):
    """The learner of a `BuiltinClassifier`."""

    def configure(self, seed: int, n_jobs: int | None) -> None:
        self.check_parameters()
        if self.estimator.n_jobs is None:
            self.estimator.set_params(n_jobs=n_jobs)

    def schema(self, X: Any, y: Bools | None = None) -> Schema:
        own = self.estimator
        return Schema.fit(X, _listed(own.categorical_features, X), _listed(own.ignored_features, X))

    def inputs(self, X: Any) -> Any:
        return self.schema(X).transform(X)

    def columns_to_count(self, schema: Schema) -> list[str]:
        return [feature.name for feature in schema.categories]

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        return self.schema(X).names

    def ignoring(self, columns: Sequence[str], X: Any) -> Self:
        ignored = dict.fromkeys([*_listed(self.estimator.ignored_features, X), *columns])
        return self.around(clone(self.estimator).set_params(ignored_features=list(ignored)))

    def margin(self, labels: Labels, intercept: float | None, X: Any) -> BuiltinMargin:
        return BuiltinMargin(self.estimator, labels)

    def shipped(self, learnt: Portable, labels: Labels) -> BuiltinMargin:
        """The margin of a copy of the estimator that has learnt this."""
        fitted = clone(self.estimator)
        hold(fitted, learnt, labels.classes)
        return BuiltinMargin(fitted, labels)

    def check_parameters(self) -> None:
        """Refuse a parameter that makes no sense."""
        raise NotImplementedError

    def learn_alone(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> Portable:
        """Learn from all of these rows, as it does outside `DownsampledClassifier`."""
        raise NotImplementedError


def _listed(columns: Any, X: Any) -> list[Any]:
    """Read columns as scikit-learn does: names, positions, or a mask with an entry for each."""
    if columns is None or isinstance(columns, str):
        return [] if columns in (None, "from_dtype") else [columns]
    given = [plain(each) for each in columns]
    if not given or not all(isinstance(each, bool) for each in given):
        return given
    header = Header.of(X)
    if len(given) != header.width:
        raise InputError(
            f"A mask of columns has {len(given)} entries, and X has {header.width} columns.",
            "Give one entry for each column, or the columns' names.",
        )
    return list(compress(header.names or range(len(given)), given))
