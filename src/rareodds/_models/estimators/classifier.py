"""The classifier that samples, trains, calibrates and decides."""

from functools import partial
from typing import Any, Self

from sklearn.base import ClassifierMixin

from rareodds._core.pending import read_mature_rows
from rareodds._core.thresholds.rules import Rule
from rareodds._features import frames
from rareodds._learners.builtin.conventions import binary_target
from rareodds._models.estimators.base import ThresholdHolder, model_of, set_fitted_model
from rareodds._models.estimators.downsampled import DownsampledEstimator
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.types import Array, Floats


class DownsampledClassifier(ClassifierMixin, DownsampledEstimator, ThresholdHolder):
    """Train on every event and a fraction of the negatives, and keep the true odds.

    Parameters
    ----------
    estimator : classifier, optional
        The learner: `BoostedTrees` by default, `Blend`, `Forest`, `Logistic`, or any unfitted
        scikit-learn classifier.
    keep : float, optional
        The share of the negatives to keep.
    ratio : float, optional
        The number of negatives to keep for each event. Give `keep` or `ratio`, not both. With
        neither, two to four negatives for each event are kept, and at least 10,000. If that would
        save little, all are kept.
    sampling : {"auto", "informed", "uniform"}, default "auto"
        "uniform" gives every negative the same chance. "informed" prefers the negatives that a
        small pilot model takes for events. "auto" is informed wherever the pilot can read X and
        the learner can be given such a sample.
    calibration : {"auto", "formula", "platt", "beta", "isotonic", "none"}, default "auto"
        How scores become the population's probabilities. "formula" multiplies the odds by the
        keep rate. "platt", "beta" and "isotonic" fit a curve on held-out rows, as in `Calibrator`.
        "auto" is a beta curve that is held toward the formula, and for `Logistic` the formula
        itself unless it has overfitted.
        "none" leaves the scores on the sampled scale.
    threshold : "f1", float or rule, default "f1"
        The probability from which on `predict` flags a row, or a rule that chooses it, such as
        ``MinPrecision(0.9)``. A rule is applied to the held-out scores of the training rows.
    pos_label : label, optional
        The event's label. By default it is 1 or True among 0/1, -1/1 and boolean labels, and else
        the rarer label.
    cv : int, splitter or list of splits, optional
        The splits that give held-out scores. By default there are four folds up to 3,000 events,
        and one split beyond that. With `time`, a trial on earlier rows comes first, and the folds
        are blocks of time, however many events there are. A splitter then gives the trial's split.
    gap : str, timedelta or float, optional
        How long labels take to arrive, such as "30d". Rows that are younger than that are pending,
        and are set aside. The trial on earlier rows leaves up to that much time out before the rows
        that it holds out, but the model learns from those too. It needs `time` in `fit`.
    n_jobs : int, optional
        The number of threads for the pilot and the built-in learners. None uses every core.
    random_state : int, optional
        Seeds the sample, the splits, and any learner that has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted learner, or the first of `estimators_`. Its own scores are on the sampled scale.
    estimators_ : list of classifiers
        The fitted learners whose scores are averaged. There are several only where a fit on the
        whole sample did not score as those on the folds did.
    sample_indices_ : ndarray
        The positions in X of the rows that were trained on, in ascending order.
    keep_rate_ : float
        The share of the population's negatives in the sample. It includes any sampling that was
        done before `fit`.
    threshold_ : float or None
        Rows are flagged at ``p >= threshold_``. It can be set after the fit. It is None where
        costs give each row its own threshold.
    decision_ : Decision
        What that threshold does on the held-out rows.
    findings_ : list of Finding
        What you should know about this fit.
    recalibration_ : Recalibration or None
        For a model from `recalibrate`: its rows, and the figures before and after.
    classes_ : ndarray
        The two labels, in the order of the columns of `predict_proba`.
    pos_label_ : label
        The event's label.
    feature_importances_ : ndarray
        Each column's share of what the learner has learnt.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        The names of those columns, if X had names.

    Examples
    --------
    The learner sees as many events as negatives, and the probability is still the base rate of 1%.

    >>> from rareodds import DownsampledClassifier
    >>> X, y = [[0.0]] * 1000, [1] * 10 + [0] * 990
    >>> model = DownsampledClassifier(ratio=1, random_state=0).fit(X, y)
    >>> len(model.sample_indices_)
    20
    >>> model.predict_proba([[0.0]]).round(3).tolist()
    [[0.99, 0.01]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        keep: float | None = None,
        ratio: float | None = None,
        sampling: str = "auto",
        calibration: str = "auto",
        threshold: str | float | Rule = "f1",
        pos_label: Any = None,
        cv: Any = None,
        gap: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.keep = keep
        self.ratio = ratio
        self.sampling = sampling
        self.calibration = calibration
        self.threshold = threshold
        self.pos_label = pos_label
        self.cv = cv
        self.gap = gap
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        keep_rate: Any = None,
        groups: Any = None,
        time: Any = None,
        as_of: Any = None,
    ) -> Self:
        """Sample, train, calibrate and choose the threshold.

        The model remembers the name of each series that is given beside X. `model_report`,
        `monitor` and `recalibrate` then find those columns in a later table by themselves.

        Parameters
        ----------
        X : table, array or sparse matrix
            The features. A learner of your own may take anything that it reads, such as raw text.
        y : array-like
            Each row's label. There must be two distinct labels. A pending row's may be missing.
        sample_weight : array-like, optional
            How many times each row counts. Don't put ``1 / keep_rate`` into it: pass `keep_rate`.
        keep_rate : float or array-like, optional
            If these rows are an extract, the chance with which a negative was kept in it.
        groups : array-like, optional
            Each row's group, such as its customer. A group stays on one side of every split.
        time : array-like of dates or numbers, or str, optional
            Each row's time, or the column of X that holds it. The latest rows then set the base
            rate and the threshold. It overrides `groups`. If X has the columns of a `History`, the
            default is their time column, unless `cv` is a splitter. The default `gap` is then
            theirs too.
        as_of : date or number, optional
            When the labels were read. Rows that were younger than `gap` then are set aside. By
            default it is the latest `time`.

        Returns
        -------
        DownsampledClassifier
            This estimator, fitted.
        """
        read_rows = partial(
            read_mature_rows,
            check_labels=partial(binary_target, estimator=self),
            pos_label=self.pos_label,
        )
        model = self._fit_model(
            frames.indexable(X),
            y,
            read_rows,
            sample_weight=sample_weight,
            keep_rate=keep_rate,
            groups=groups,
            time=time,
            as_of=as_of,
        )
        set_fitted_model(self, model)
        warn_of(self.findings_)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probabilities, on the population's scale.

        Parameters
        ----------
        X : table, array, sparse matrix or records
            Rows with the columns that the model was fitted on. A record is a dict of one row's
            values by column. Pass one record, or a list of them.

        Returns
        -------
        ndarray of shape (rows, 2)
            The probability of each of `classes_`.
        """
        return self._current_model().scoring.probabilities(X)

    def predict(self, X: Any) -> Array:
        """Return the event's label for each row that reaches the threshold, and else the other.

        Parameters
        ----------
        X : table, array, sparse matrix or records
            As for `predict_proba`. It must also hold any column that `Costs` reads.

        Returns
        -------
        ndarray of shape (rows,)
            One of `classes_` for each row.
        """
        model = model_of(self)
        labels = model.scoring.labels
        p = self.predict_proba(X)[:, labels.index]
        return labels.of(model.policy.flags(p, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
