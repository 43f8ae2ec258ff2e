"""The classifier that samples, trains, calibrates and decides."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self, cast

from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import get_tags

from rareodds._core.rows import read_rows
from rareodds._core.rules import Rule
from rareodds._core.types import Array, Floats, Ints
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.boosted import BoostedTrees
from rareodds._learners.conventions import binary_target
from rareodds._learners.registry import as_learner
from rareodds._models.fitted import FittedModel
from rareodds._models.fitting import fit
from rareodds._models.importances import importances_of
from rareodds._models.views import ModelHolder, adopt, model_of, warn_of
from rareodds._sampling.memory import MemoryRows, without_keep_rate
from rareodds._sampling.settings import Settings


class DownsampledClassifier(ClassifierMixin, MetaEstimatorMixin, ModelHolder):
    """Train on every positive and a fraction of the negatives, and keep the true odds.

    Parameters
    ----------
    estimator : classifier, optional
        `BoostedTrees` by default. `Forest`, `Logistic`, or any unfitted scikit-learn classifier.
    keep, ratio : float, optional
        The share of the negatives to keep, or the negatives to keep per positive. With neither,
        two to four per positive and at least 10,000 are kept, or all if that saves little.
    sampling : {"auto", "informed", "uniform"}
        Informed sampling prefers the negatives that a small pilot model finds hard. "auto" is
        informed wherever the pilot can read X and the learner can be given such a sample.
    calibration : {"auto", "formula", "platt", "beta", "isotonic", "none"}
        How scores become population probabilities. "auto" is a beta curve held toward the
        formula, and for `Logistic` the formula itself. "none" leaves them on the sampled scale.
    threshold : "f1", float or rule
        Where `predict` flags. A rule is applied to held-out scores of the training rows.
    pos_label : label, optional
        The event. By default 1 or True for 0/1, -1/1 and boolean labels, and else the rarer one.
    cv : int, splitter or list of splits, optional
        The splits that give held-out scores. By default four folds up to 3,000 positives, and one
        split beyond that.
    gap : str, timedelta or float, optional
        With `time`, how long labels take to arrive, such as "30d". Splits leave that much out.
    n_jobs : int, optional
        Threads for the pilot and this package's learners. None uses every core.
    random_state : int, optional
        Seeds the sample, the splits and any learner that has no seed of its own.

    Attributes
    ----------
    estimator_ : classifier
        The fitted learner, or the first of `estimators_`. Its own scores are on the sampled scale.
    estimators_ : list of classifiers
        The fitted learners whose scores are averaged. There are several only where a fit on the
        whole sample did not score as those on the folds did.
    sample_indices_ : ndarray
        The positions of the rows in the sample, ascending.
    keep_rate_ : float
        The share of the population's negatives in the sample, upstream sampling included.
    threshold_ : float or None
        Rows are flagged at ``p >= threshold_``. None where costs give each row its own cut.
    decision_ : Decision
        What that threshold did on the held-out rows.
    findings_ : list of Finding
        What you should know about this fit.
    recalibration_ : Recalibration or None
        For a model from `recalibrate`: its rows, and the figures before and after.
    classes_, pos_label_
        The two labels, and the one that is the event.

    Examples
    --------
    >>> X, y = [[0.0]] * 1000, [1] * 10 + [0] * 990
    >>> model = DownsampledClassifier(ratio=1, random_state=0).fit(X, y)
    >>> model.predict_proba([[0.0]]).round(3).tolist()
    [[0.99, 0.01]]
    """

    keep_rate_: float
    sample_indices_: Ints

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
    ) -> Self:
        """Sample, train, calibrate and choose the threshold.

        Parameters
        ----------
        X : table, array, sparse matrix, or whatever the estimator reads
        y : two distinct labels
        sample_weight : array-like, optional
            Any weight but ``1 / keep_rate``.
        keep_rate : float or array-like, optional
            How these rows' negatives were sampled before they came here.
        groups : array-like, optional
            Rows of one group stay on one side of every split.
        time : array-like of dates or numbers, optional
            Every split then holds out later rows than it learns from. It overrides `groups`.
        """
        settings = Settings.of(self)
        X = frames.indexable(X)
        rows, labels = read_rows(
            binary_target(y, self),
            pos_label=self.pos_label,
            sample_weight=sample_weight,
            keep_rate=keep_rate,
            groups=groups,
            time=time,
        )
        frames.check_lengths(X, len(rows))
        rows = with_rule_columns(rows, settings.rule, X)
        learner = without_keep_rate(as_learner(self.estimator), X, rows.y, keep_rate)
        adopt(self, fit(MemoryRows(X, rows, labels, settings), learner, settings).model)
        warn_of(self.findings_)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of `classes_`, on the population's scale.

        X may also be records: a dict of one row's values by column, or a list of such dicts.
        """
        # Nothing that `model_of` applies moves a probability, and it would double a record's time.
        model = self._current() if self.__sklearn_is_fitted__() else model_of(self)
        return model.probabilities(X)

    def predict(self, X: Any) -> Array:
        """The event's label where its probability reaches the threshold, and else the other."""
        model = model_of(self)
        p = self.predict_proba(X)[:, model.labels.index]
        return model.labels.of(model.flags(p, X))

    @property
    def feature_importances_(self) -> Floats:
        """Each column of X's share of what the learner gains from the columns.

        That is the gain of the splits for boosted trees, and the spread of its contributions for
        `Forest` and `Logistic`. Any other learner gives its own.
        """
        return importances_of(model_of(self))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. With no estimator, ``estimator__max_depth`` is that of `BoostedTrees`."""
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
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
        tags.classifier_tags.multi_class = False
        estimator = BoostedTrees() if self.estimator is None else self.estimator
        if hasattr(estimator, "__sklearn_tags__"):
            inner = get_tags(estimator).input_tags
            for name in ("sparse", "allow_nan", "string", "positive_only"):
                setattr(tags.input_tags, name, getattr(inner, name))
        return tags

    def _current(self) -> FittedModel:
        if self._fitted_model.n_jobs != self.n_jobs:
            self._fitted_model = replace(self._fitted_model, n_jobs=self.n_jobs)
        return self._fitted_model
