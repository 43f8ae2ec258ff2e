"""What the built-in learners share: they read raw tables, and once fitted they are portable.

Each comes as two classes. The estimator is the public one, which holds the parameters. Its learner
does the fitting, both for the bare estimator and inside a downsampled one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from rareodds._core.labels import FamilyName, Labels
from rareodds._core.odds import both_columns
from rareodds._core.rows import Rows, read_rows
from rareodds._features import frames
from rareodds._features.frames import InputColumns
from rareodds._features.schema import Schema, names_of
from rareodds._features.screening import find_ids
from rareodds._features.spellings.file_spelling import FileSpelling
from rareodds._features.staleness.dates import findings_about_dates
from rareodds._features.staleness.entities import sources_of_history
from rareodds._features.staleness.lasting import learners_schema
from rareodds._learners.adapters.fitted_estimators import FittedEstimator
from rareodds._learners.adapters.scikit import ScikitLearner
from rareodds._learners.builtin.conventions import binary_target, record_input_columns
from rareodds._learners.builtin.spellings import (
    findings_about_spellings,
    with_file_spellings,
    with_numeric_dates,
)
from rareodds._learners.protocol import Portable
from rareodds._support.errors import InputError, python_value, quoted_list
from rareodds._support.findings.columns import ID_LEFT_OUT
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.history import STALE_LEFT_OUT
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.pickling import Picklable
from rareodds._support.threads import count_threads
from rareodds._support.types import Array, Bools, Floats


class BuiltinEstimator(Picklable, BaseEstimator):
    """An estimator that reads numbers, text, categories and dates."""

    n_jobs: int | None
    _portable: Portable
    #: The kind of outcome that it has learnt.
    _family: FamilyName = "binomial"
    #: How the training file spelled each column, if a command has read one.
    _file_spellings: Mapping[str, FileSpelling] | None = None

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        if self._file_spellings is not None:
            set_file_spellings(copy, self._file_spellings)
        return copy

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gain of all splits, or of the spread of a linear score."""
        return portable_of(self).importances()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _learner(self) -> "BuiltinLearner":
        raise NotImplementedError

    def _fit_bare(self, X: Any, schema: Schema, rows: Rows, labels: Labels) -> None:
        """Learn from the rows that have any weight, which are checked already."""
        learner = self._learner()
        schema = learner.lasting_features(schema, X, len(rows))
        warn_of(learner.findings_about_features(X, schema))
        if rows.weight is not None:
            counted = np.flatnonzero(rows.weight)
            X, rows = frames.take(X, counted), rows.take(counted)
        set_portable(self, learner.fit_bare(X, rows, labels, schema), labels)


class BuiltinClassifier(ClassifierMixin, BuiltinEstimator):
    """A binary classifier that reads numbers, text, categories and dates."""

    classes_: Array

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on all of these rows, with no sampling and no calibration.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            The features.
        y : array-like
            Each row's label. There must be two distinct labels.
        sample_weight : array-like, optional
            How many times each row counts. A row of weight 0 is left out.

        Returns
        -------
        self
            The fitted classifier.
        """
        learner = self._learner()
        learner.check_parameters()
        X = frames.indexable(X)
        schema = learner.schema(X)
        rows, labels = read_rows(binary_target(y, self), sample_weight=sample_weight)
        frames.check_lengths(X, len(rows))
        self._fit_bare(X, schema, rows, labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, on the scale of the rows that it was trained on.

        Parameters
        ----------
        X : array, sparse matrix, table or records
            Rows with the features that it was trained on.

        Returns
        -------
        ndarray of shape (rows, 2)
            The columns are in the order of `classes_`.
        """
        if self._family != "binomial":
            raise InputError(
                f"This {type(self).__name__} has learnt counts, so it gives no probabilities.",
                "Call predict on the DownsampledRegressor that holds it.",
            )
        p = portable_of(self).probability(X, count_threads(self.n_jobs), type(self).__name__)
        return both_columns(p, 1)

    def predict(self, X: Any) -> Array:
        """Return the more probable class of each row.

        Parameters
        ----------
        X : array, sparse matrix, table or records
            Rows with the features that it was trained on.

        Returns
        -------
        ndarray of shape (rows,)
            One of `classes_` for each row.
        """
        is_second_class = self.predict_proba(X)[:, 1] > 0.5
        return np.asarray(self.classes_[is_second_class.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def portable_of(estimator: BuiltinEstimator) -> Portable:
    """Return the trees or the terms of a fitted estimator."""
    check_is_fitted(estimator, "_portable")
    return estimator._portable  # noqa: SLF001


def set_portable(estimator: BuiltinEstimator, portable: Portable, labels: Labels) -> None:
    """Turn an estimator into a fitted one that has these trees or terms."""
    estimator._portable = portable  # noqa: SLF001
    estimator._family = labels.family  # noqa: SLF001
    if isinstance(estimator, BuiltinClassifier):
        estimator.classes_ = labels.classes
    record_input_columns(estimator, portable.schema.input_columns)


def set_file_spellings(estimator: BuiltinEstimator, spellings: Mapping[str, FileSpelling]) -> None:
    """Have the features of this estimator, and of its clones, keep a file's spellings."""
    estimator._file_spellings = spellings  # noqa: SLF001


@dataclass(frozen=True)
class FittedBuiltin(FittedEstimator):
    """A fitted `BuiltinEstimator`, as its margin."""

    reads_through_schema = True

    def logits(self, X: Any) -> Floats:
        threads = count_threads(self.estimator.n_jobs)
        return self.labels.sign * portable_of(self.estimator).margin(X, threads, self.name)

    @property
    def from_probabilities(self) -> bool:
        return portable_of(self.estimator).from_probabilities

    def native_probabilities(self, X: Any) -> Floats | None:
        return super().native_probabilities(X) if self.labels.family == "binomial" else None

    def portable(self, schema: Schema | None) -> Portable:
        return portable_of(self.estimator)


class BuiltinLearner(ScikitLearner):
    """The learner of a `BuiltinEstimator`."""

    def configure(self, seed: int, n_jobs: int | None) -> None:
        self.check_parameters()
        if self.estimator.n_jobs is None:
            self.estimator.set_params(n_jobs=n_jobs)

    def schema(self, X: Any, y: Bools | None = None) -> Schema:
        categorical = _column_list(self.estimator.categorical_features, X)
        ignored = _column_list(self.estimator.ignored_features, X)
        schema = Schema.fit(X, categorical, ignored, joins_variants=True)
        schema = with_file_spellings(schema, self.estimator._file_spellings or {})  # noqa: SLF001
        kinds = {feature.name: feature.kind for feature in schema.features}
        for name in _column_names(self.estimator.numeric_features, X):
            if kinds.get(name) not in ("number", "datetime"):
                raise InputError(
                    f"numeric_features names {name!r}, which is no feature that holds numbers "
                    "or dates.",
                    "Convert the column, or name it in only one of the lists of features.",
                )
        return with_numeric_dates(schema, X, amounts=self.columns_asked_for(X, schema))

    def lasting_features(self, schema: Schema, X: Any, population_rows: float) -> Schema:
        asked_for = self.columns_asked_for(X, schema)
        # Columns with no names go by position, so none of them can be left out.
        if schema.named:
            ids = set(find_ids(X, schema, population_rows)) - asked_for
            others = [name for name in schema.names if name not in ids]
            schema = schema.only(others) if others else schema
        return learners_schema(schema, X, asked_for)

    def columns_asked_for(self, X: Any, schema: Schema) -> set[str]:
        """Return the columns that a parameter names as features, whatever they look like."""
        numeric = _column_names(self.estimator.numeric_features, X)
        return {*numeric, *_column_names(self.estimator.categorical_features, X)}

    def findings_about_features(self, X: Any, schema: Schema | None) -> list[Finding]:
        """Say what `lasting_features` did to this schema."""
        if schema is None:
            return []
        known = {*schema.names, *_column_list(self.estimator.ignored_features, X)}
        left_out = [name for name in frames.column_names(X) or () if name not in known]
        sources = sources_of_history(schema.names)
        findings = [ID_LEFT_OUT.finding(column=name) for name in left_out if name not in sources]
        stale = [name for name in left_out if name in sources]
        if stale:
            findings.append(STALE_LEFT_OUT.finding(columns=quoted_list(stale, len(stale))))
        return findings + findings_about_spellings(schema) + findings_about_dates(schema)

    def classifier_input(self, X: Any) -> Any:
        return self.schema(X).transform(X)

    def columns_to_count(self, schema: Schema) -> list[str]:
        return [feature.name for feature in schema.categorical_features]

    def columns_that_may_be_codes(self, X: Any, schema: Schema) -> list[str]:
        if sparse.issparse(X):
            return []
        asked_for = self.columns_asked_for(X, schema)
        return [
            feature.name
            for feature in schema.features
            if feature.kind == "number" and not feature.stored_as and feature.name not in asked_for
        ]

    def columns_read(self, X: Any, y: Bools, names: list[str]) -> list[str]:
        return self.schema(X).names

    def ignoring(self, columns: Sequence[str], X: Any) -> Self:
        ignored = [*_column_list(self.estimator.ignored_features, X), *columns]
        distinct = list(dict.fromkeys(ignored))
        return self.with_estimator(clone(self.estimator).set_params(ignored_features=distinct))

    def as_fitted(self, labels: Labels, intercept: float | None, X: Any) -> FittedBuiltin:
        return FittedBuiltin(self.estimator, labels)

    def fitted_copy(self, portable: Portable, labels: Labels) -> FittedBuiltin:
        """Return a fitted copy of the estimator that has these trees or terms."""
        estimator = clone(self.estimator)
        set_portable(estimator, portable, labels)
        return FittedBuiltin(estimator, labels)

    def check_parameters(self) -> None:
        """Refuse a parameter that makes no sense."""
        raise NotImplementedError

    def fit_bare(self, X: Any, rows: Rows, labels: Labels, schema: Schema) -> Portable:
        """Learn from all of these rows, as it does outside a downsampled estimator."""
        raise NotImplementedError


def _column_names(columns: Any, X: Any) -> list[str]:
    """Return the names of columns that are given in any of scikit-learn's ways."""
    entries = _column_list(columns, X)
    if not entries:
        return []
    all_names = frames.column_names(X) or frames.default_names(InputColumns.of(X).width or 0)
    return sorted(names_of(entries, all_names))


def _column_list(columns: Any, X: Any) -> list[Any]:
    """Return the names or positions of columns that are given in any of scikit-learn's ways.

    Those are a name, a list of names or positions, or a mask with an entry for each column.
    """
    if columns is None:
        return []
    if isinstance(columns, str):
        # With "from_dtype", scikit-learn's boosting asks for what is always done here.
        return [] if columns == "from_dtype" else [columns]
    entries = [python_value(entry) for entry in columns]
    is_mask = len(entries) > 0 and all(isinstance(entry, bool) for entry in entries)
    if not is_mask:
        return entries
    input_columns = InputColumns.of(X)
    if len(entries) != input_columns.width:
        raise InputError(
            f"A mask of columns has {len(entries)} entries, and X has {input_columns.width} "
            "columns.",
            "Give one entry for each column, or the columns' names.",
        )
    return list(compress(input_columns.names or range(len(entries)), entries))
