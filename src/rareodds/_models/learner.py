"""The scikit-learn classifier that `BoostedTrees` and `Forest` are two kinds of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rareodds._core import checks
from rareodds._core.errors import InputError
from rareodds._core.odds import both_columns
from rareodds._core.rows import Rows, at_least_counts, read_rows
from rareodds._core.splits import Split, random_splits
from rareodds._core.types import Array, Bools, Floats
from rareodds._models import tables
from rareodds._models.base import binary_target, draw_seed, generator, record_features, whole_number
from rareodds._models.encoding import Encoder
from rareodds._models.trees import COMMON, Trees, count_threads


@dataclass(frozen=True)
class Lesson:
    """What a learner trains on: one member for each split."""

    matrix: Any
    #: Whether each row is of the second class.
    y: Bools
    splits: Sequence[Split]
    weight: Floats | None = None
    offset: Floats | None = None


class TreeLearner(ClassifierMixin, BaseEstimator):
    """A binary classifier on LightGBM that reads numbers, text, categories and dates."""

    n_estimators: int
    max_depth: int | None
    max_leaf_nodes: int
    min_samples_leaf: int
    max_features: float | str | None
    max_bins: int | str
    categorical_features: Sequence[str | int] | None
    ignored_features: Sequence[str] | None
    n_jobs: int | None
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on an array, a sparse matrix, or a pandas, Polars or Arrow table."""
        X = tables.indexable(X)
        encoder = self._schema(X)
        rows, labels = read_rows(binary_target(y, self), sample_weight=sample_weight)
        tables.check_lengths(X, len(rows))
        second = replace(rows, y=rows.y == labels.index)
        if rows.weight is not None:
            used = np.flatnonzero(rows.weight)
            X, second = tables.take(X, used), second.take(used)
        seed = draw_seed(self.random_state)
        lesson = Lesson(
            encoder.transform(X), second.y, self._own_splits(second, seed), second.weight
        )
        record_features(self, X)
        return self._learn(lesson, encoder, labels.classes, seed)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_`, on the scale of the rows that it was trained on."""
        matrix = self._matrix(X)
        return both_columns(self._trees.probability(matrix, count_threads(self.n_jobs)), 1)

    def predict(self, X: Any) -> Array:
        """The more probable class."""
        second = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[second.astype(int)])

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits."""
        check_is_fitted(self)
        gains = np.sum([b.feature_importance("gain") for b in self._trees.boosters], axis=0)
        widths = [feature.width for feature in self._encoder.features]
        totals = np.bincount(np.repeat(np.arange(len(widths)), widths), gains)
        return totals / (totals.sum() or 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _schema(self, X: Any) -> Encoder:
        return Encoder.fit(X, self.categorical_features or (), self.ignored_features or ())

    def _matrix(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._encoder.transform(X, owner=type(self).__name__, report=True)

    def _own_splits(self, rows: Rows, seed: int) -> list[Split]:
        """The splits that it uses by itself. With too few rows, nothing is held out."""
        count, share = self._folds()
        enough = share > 0 and min(rows.positives, len(rows) - rows.positives) * share >= 2
        splits = random_splits(rows, count, share, generator(seed, "folds")) if enough else []
        return splits or [Split(np.ones(len(rows), bool), np.zeros(len(rows), bool))]

    def _learn(self, lesson: Lesson, encoder: Encoder, classes: Array, seed: int) -> Self:
        self._check_parameters()
        shared = {
            **COMMON,
            "seed": seed % (2**31 - 1000),
            "num_leaves": min(self.max_leaf_nodes, 2 ** min(self.max_depth or 17, 17)),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_samples_leaf,
            "num_threads": count_threads(self.n_jobs),
        }
        lesson = replace(lesson, weight=at_least_counts(lesson.weight))
        self._adopt(self._grow(lesson, encoder.categorical, shared), encoder, classes)
        return self

    def _adopt(self, trees: Trees, encoder: Encoder, classes: Array) -> None:
        self._trees, self._encoder, self.classes_ = trees, encoder, classes
        self.n_features_in_ = len(encoder.features)
        if encoder.named:
            self.feature_names_in_ = np.array(encoder.names, object)

    def _check_parameters(self) -> None:
        whole_number(self, "n_estimators", 1)
        whole_number(self, "max_depth", 1, None)
        whole_number(self, "max_leaf_nodes", 2)
        whole_number(self, "min_samples_leaf", 1)
        whole_number(self, "max_bins", 2, "auto")

    def _feature_share(self, width: int) -> float:
        """Read `max_features` as scikit-learn does."""
        value = self.max_features
        if value is None:
            return 1.0
        if value in ("sqrt", "log2"):
            return max(1, int(math.sqrt(width) if value == "sqrt" else math.log2(width))) / width
        if isinstance(value, Integral) and int(value) >= 1:
            return min(1.0, int(value) / width)
        if checks.is_number(value) and 0 < float(value) <= 1:
            return max(float(value), 1 / width)
        raise InputError(
            f"max_features can't be {value!r}.",
            'Give a count, a share in (0, 1], "sqrt", "log2" or None.',
        )

    def _bins(self, width: int, most: int) -> int:
        # A split costs time in proportion to the bins of all features, so wide tables get fewer.
        return (
            max(15, min(most, 12_000 // width)) if self.max_bins == "auto" else int(self.max_bins)
        )

    def _folds(self) -> tuple[int, float]:
        """How many splits it makes by itself, and the share that each holds out."""
        raise NotImplementedError

    def _grow(self, lesson: Lesson, categorical: list[int], params: dict[str, Any]) -> Trees:
        raise NotImplementedError
