"""Logistic regression on raw tables, weighted to the population."""

from typing import Any

from rareodds._learners.builtin.base import BuiltinClassifier
from rareodds._learners.builtin.linear_learner import LinearEstimator, LinearLearner


class Logistic(BuiltinClassifier, LinearEstimator):
    """Logistic regression that reads numbers, text, categories and dates. See `odds_ratios`.

    A column of numbers has one slope. A column of categories has a step for each category but its
    commonest. A date has a trend, and steps for its hour and its weekday. A column with missing
    values has a step for those.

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
        Columns of X that are no features, such as the period of an alert budget.
    n_jobs : int, optional
        The number of threads that read the columns. None uses every core.

    Attributes
    ----------
    classes_ : ndarray
        The two labels, sorted.
    feature_importances_ : ndarray
        Each feature's share of the standard deviations of the features' effects on the logit.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        The names of those columns, if they have any.

    Examples
    --------
    One payment in 10 is a fraud in the store, and one in 4 on the web. The odds are 1 to 9 and 1 to
    3, so their ratio is 3.

    >>> import pandas as pd
    >>> from rareodds import Logistic, odds_ratios
    >>> X = pd.DataFrame({"shop": ["store"] * 1000 + ["web"] * 400})
    >>> y = [1] * 100 + [0] * 900 + [1] * 100 + [0] * 300
    >>> model = Logistic().fit(X, y)
    >>> model.predict_proba([{"shop": "store"}, {"shop": "web"}])[:, 1].round(2).tolist()
    [0.1, 0.25]
    >>> term = odds_ratios(model).terms[0]
    >>> print(term.name, round(term.odds_ratio, 1))
    shop = web 3.0
    """

    def _learner(self) -> "LogisticLearner":
        return LogisticLearner(self)


class LogisticLearner(LinearLearner):
    """The learner of `Logistic`."""

    @classmethod
    def accepts(cls, estimator: Any) -> bool:
        return isinstance(estimator, Logistic)
