"""The regressor that learns a rate from counts, on a fraction of the zeros."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

from sklearn.base import RegressorMixin

from rareodds._core.families.counts import read_mature_counts
from rareodds._features import frames
from rareodds._features.exposure import separate_exposure
from rareodds._learners.builtin.conventions import single_target
from rareodds._learners.builtin.counting import deviance_explained, expected_counts
from rareodds._models.estimators.base import set_fitted_model
from rareodds._models.estimators.downsampled import DownsampledEstimator
from rareodds._support.findings.counts import WEIGHT_WITHOUT_EXPOSURE
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.types import Floats


class DownsampledRegressor(RegressorMixin, DownsampledEstimator):
    """Learn a rate from counts, on every row with events and a fraction of the zeros.

    A row's expected count is its rate times its exposure, such as its policy years. The rows with
    a count of 0 are the negatives.

    Parameters
    ----------
    estimator : learner, optional
        `BoostedTrees` by default, `Blend`, `Poisson`, or an unfitted regressor with a Poisson loss.
    keep : float, optional
        The share of the zeros to keep.
    ratio : float, optional
        The number of zeros to keep for each row with events. Give `keep` or `ratio`, not both.
        With neither, two to four zeros for each such row are kept, and at least 10,000. If that
        would save little, all are kept.
    sampling : {"auto", "informed", "uniform"}, default "auto"
        "uniform" gives every zero the same chance. "informed" prefers the zeros in which a small
        pilot model expects events. "auto" is informed wherever the pilot can read X.
    cv : int, splitter or list of splits, optional
        The splits that give held-out scores, as for `DownsampledClassifier`.
    gap : str, timedelta or float, optional
        How long events take to be reported, such as "90d". Rows that are younger than that are
        pending, and are set aside. It needs `time` in `fit`.
    n_jobs : int, optional
        The number of threads for the pilot and the built-in learners. None uses every core.
    random_state : int, optional
        Seeds the sample, the splits, and any learner that has no seed of its own.

    Attributes
    ----------
    estimator_ : learner
        The fitted learner, or the first of `estimators_`. Its own scores are not calibrated.
    estimators_ : list of learners
        The fitted learners whose log rates are averaged.
    sample_indices_ : ndarray
        The positions in X of the rows that were trained on, in ascending order.
    keep_rate_ : float
        The share of the population's zeros in the sample. It includes any sampling that was done
        before `fit`.
    findings_ : list of Finding
        What you should know about this fit.
    recalibration_ : Recalibration or None
        For a model from `recalibrate`: its rows, and the figures before and after.
    feature_importances_ : ndarray
        Each feature's share of what the learner has learnt.
    n_features_in_ : int
        The number of columns of X, without any that holds the exposure.
    feature_names_in_ : ndarray
        The names of those columns, if X had names.

    Examples
    --------
    There were 50 claims in 500 policy years. The learner sees a tenth of the zeros, and the rate is
    still 0.1 a year.

    >>> from rareodds import DownsampledRegressor
    >>> X, claims = [[0.0]] * 1000, [2] * 10 + [1] * 30 + [0] * 960
    >>> model = DownsampledRegressor(keep=0.1, random_state=0).fit(X, claims, exposure=0.5)
    >>> len(model.sample_indices_)
    136
    >>> model.predict([[0.0]]).round(3).tolist()
    [0.1]
    >>> model.predict([[0.0], [0.0]], exposure=[0.25, 3]).round(3).tolist()
    [0.025, 0.3]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        keep: float | None = None,
        ratio: float | None = None,
        sampling: str = "auto",
        cv: Any = None,
        gap: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.keep = keep
        self.ratio = ratio
        self.sampling = sampling
        self.cv = cv
        self.gap = gap
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        exposure: Any = None,
        sample_weight: Any = None,
        keep_rate: Any = None,
        groups: Any = None,
        time: Any = None,
        as_of: Any = None,
    ) -> Self:
        """Sample, train and calibrate.

        The model remembers the name of each series that is given beside X. `model_report`,
        `monitor` and `recalibrate` then find those columns in a later table by themselves.

        Parameters
        ----------
        X : table, array or sparse matrix
            The features. A column that holds the exposure is left out.
        y : array-like
            Each row's count: a whole number of 0 or more. A pending row's may be missing.
        exposure : array-like, float or str, optional
            For how long each row was at risk, in any unit, or the column of X that says so. By
            default it is 1. Rows with neither exposure nor events are set aside.
        sample_weight : array-like, optional
            How many times each row counts. Neither the exposure nor ``1 / keep_rate`` belongs here.
        keep_rate : float or array-like, optional
            If these rows are an extract, the chance with which a zero was kept in it.
        groups : array-like, optional
            Each row's group, such as its policy. A group stays on one side of every split.
        time : array-like of dates or numbers, or str, optional
            Each row's time, or the column of X that holds it. The latest rows then set the level.
        as_of : date or number, optional
            When the counts were read. Rows that were younger than `gap` then are set aside. By
            default it is the latest `time`.

        Returns
        -------
        DownsampledRegressor
            This estimator, fitted.
        """
        separated = separate_exposure(frames.indexable(X), exposure)
        read_rows = partial(
            read_mature_counts,
            check_labels=partial(single_target, estimator=self),
            exposure=separated.exposure,
        )
        model = self._fit_model(
            separated.X,
            y,
            read_rows,
            sample_weight=sample_weight,
            keep_rate=keep_rate,
            groups=groups,
            time=time,
            as_of=as_of,
        )
        model = model.with_training(roles=replace(model.training.roles, exposure=separated.column))
        findings = list(separated.findings)
        if exposure is None and model.roles.weight is not None:
            findings.append(WEIGHT_WITHOUT_EXPOSURE.finding(column=model.roles.weight))
        set_fitted_model(self, model.with_findings(findings))
        warn_of(self.findings_)
        return self

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """Return each row's expected count, or without an exposure its rate for one unit.

        Parameters
        ----------
        X : table, array, sparse matrix or records
            Rows with the features that the model was fitted on. A record is a dict of one row's
            values by column. Pass one record, or a list of them.
        exposure : array-like, float or str, optional
            Each row's exposure in the unit of the fit, or the column of X that holds it.

        Returns
        -------
        ndarray of shape (rows,)
            The rate times the exposure.
        """
        return expected_counts(self._current_model().scoring.predictions(X), X, exposure)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """Return the share of the Poisson deviance that the model explains, which is called D².

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows with the features that the model was fitted on.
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
        fitted_column = self._checked_model().roles.exposure
        return deviance_explained(self.predict(X), X, y, sample_weight, exposure, fitted_column)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
