"""Poisson regression on raw tables, weighted to the population."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from rareodds._core.families.counts import read_mature_counts
from rareodds._core.labels import COUNT_LABELS, FamilyName
from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._features.exposure import separate_exposure
from rareodds._learners.adapters.regressors import RegressorLearner
from rareodds._learners.adapters.scikit import FitArguments
from rareodds._learners.builtin.balance import balancing_shift, with_wild_zeros
from rareodds._learners.builtin.base import portable_of
from rareodds._learners.builtin.conventions import single_target
from rareodds._learners.builtin.counting import deviance_explained, expected_counts
from rareodds._learners.builtin.linear_learner import LinearEstimator, LinearLearner, Solved
from rareodds._learners.protocol import TrainingSet
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.threads import count_threads
from rareodds._support.types import Floats


class Poisson(RegressorMixin, LinearEstimator):
    """Poisson regression that reads numbers, text, categories and dates. See `rate_ratios`.

    It learns a rate, which is a product of factors. It has the terms that `Logistic` has: a slope
    for a number, a step for each category but the commonest, and a step for missing values. A
    row's expected count is its rate times its exposure.

    Parameters
    ----------
    l2_regularization : float
        The ridge penalty on steps, and on slopes per usual distance from the column's median. The
        default is a prior with a standard deviation of about 3, which keeps them finite.
    categorical_features : names, positions or a boolean mask, optional
        Columns of numbers to treat as categories. Text always is.
    numeric_features : names, positions or a boolean mask, optional
        Columns of numbers to learn from although they look like ids, which are otherwise left out.
        A date that is named here is read to the second, and not in coarse steps.
    ignored_features : list of names, optional
        Columns of X that are no features.
    n_jobs : int, optional
        The number of threads that read the columns. None uses every core.

    Attributes
    ----------
    exposure_column_ : str or None
        The column that held the exposure in `fit`, if that is known.
    feature_importances_ : ndarray
        Each feature's share of the standard deviations of the features' effects on the log rate.
    n_features_in_ : int
        The number of columns of X, without any that holds the exposure.
    feature_names_in_ : ndarray
        The names of those columns, if they have any.

    Examples
    --------
    There were 50 claims in 1,000 policy years in the country, and 100 in 500 in the city. The rates
    are 0.05 and 0.2 a year.

    >>> import pandas as pd
    >>> from rareodds import Poisson
    >>> X = pd.DataFrame({"zone": ["country"] * 1000 + ["city"] * 1000})
    >>> claims = [1] * 50 + [0] * 950 + [2] * 10 + [1] * 80 + [0] * 910
    >>> model = Poisson().fit(X, claims, exposure=[1] * 1000 + [0.5] * 1000)
    >>> model.predict([{"zone": "country"}, {"zone": "city"}]).round(2).tolist()
    [0.05, 0.2]
    >>> model.predict({"zone": "city"}, exposure=3).round(1).tolist()
    [0.6]
    """

    exposure_column_: str | None = None

    def fit(self, X: Any, y: Any, exposure: Any = None, sample_weight: Any = None) -> Self:
        """Train on all of these rows, with no sampling and no calibration.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Arrow table
            The features. A column that holds the exposure is left out.
        y : array-like
            Each row's count: a whole number of 0 or more.
        exposure : array-like, float or str, optional
            For how long each row was at risk, in any unit, or the column of X that says so. By
            default it is 1. Rows with neither exposure nor events are set aside.
        sample_weight : array-like, optional
            How many times each row counts. A row of weight 0 is left out.

        Returns
        -------
        self
            The fitted regressor.
        """
        learner = self._learner()
        learner.check_parameters()
        separated = separate_exposure(frames.indexable(X), exposure)
        schema = learner.schema(separated.X)
        given = read_mature_counts(
            y,
            check_labels=partial(single_target, estimator=self),
            exposure=separated.exposure,
            sample_weight=sample_weight,
        )
        frames.check_lengths(separated.X, given.given_rows)
        warn_of([*separated.findings, *given.findings])
        self._fit_bare(frames.take(separated.X, given.positions), schema, given.rows, given.labels)
        self.exposure_column_ = separated.column
        return self

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """Return each row's expected count, or without an exposure its rate for one unit.

        Parameters
        ----------
        X : array, sparse matrix, table or records
            Rows with the features that it was trained on.
        exposure : array-like, float or str, optional
            Each row's exposure in the unit of the fit, or the column of X that holds it.

        Returns
        -------
        ndarray of shape (rows,)
            The rate times the exposure.
        """
        log_rate = portable_of(self).margin(X, count_threads(self.n_jobs), type(self).__name__)
        return expected_counts(np.exp(log_rate), X, exposure)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """Return the share of the Poisson deviance that the model explains, which is called D².

        Parameters
        ----------
        X : array, sparse matrix or table
            Rows with the features that it was trained on.
        y : array-like
            Each row's count.
        sample_weight : array-like, optional
            How many times each row counts.
        exposure : array-like, float or str, optional
            As for `fit`. By default it is the column that the fit read, if X has that, and else 1.

        Returns
        -------
        float
            1 for a perfect model, and 0 for one that gives all rows the same, right rate.
        """
        rate = self.predict(X)
        return deviance_explained(rate, X, y, sample_weight, exposure, self.exposure_column_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def _learner(self) -> "PoissonLearner":
        return PoissonLearner(self)


class PoissonLearner(LinearLearner):
    """The learner of `Poisson`."""

    advice_if_trained = RegressorLearner.advice_if_trained
    balances = True

    @property
    def families(self) -> tuple[FamilyName, ...]:
        return ("poisson",)

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Poisson)

    def refuse_wrong_kind(self) -> None:
        """It is of the right kind for its family."""

    def _solve(self, training: TrainingSet, columns: list[Floats]) -> Solved:
        solved = super()._solve(training, columns)
        if training.inclusion_weight is None or training.trains.all():
            return solved
        log_rate = solved.margin(columns)
        if (widened := with_wild_zeros(training, log_rate)) is not None:
            return self._solve(widened, columns)
        return solved._replace(shift=balancing_shift(training, log_rate))

    def fit_estimator(self, train: FitArguments, held_out: FitArguments | None) -> None:
        """Learn weighted rates, as the last step of a Pipeline. ``fit`` takes only whole counts."""
        rows = Rows(train.y > 0, train.weight, count=train.y, exposure=np.ones(len(train.y)))
        self.estimator._fit_bare(train.X, self.schema(train.X), rows, COUNT_LABELS)  # noqa: SLF001
