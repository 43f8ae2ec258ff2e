"""`scorer`: metrics for scikit-learn's model selection, on rows that are already a sample."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from rareodds._core import checks
from rareodds._core.labels import read_labels
from rareodds._core.odds import both_columns
from rareodds._features import frames
from rareodds._features.exposure import exposure_in
from rareodds._learners.adapters.fitted_estimators import last_step
from rareodds._learners.builtin.poisson import Poisson
from rareodds._models.estimators.base import model_of
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._models.recalled_roles import has_exposure
from rareodds._support.errors import InputError, require_one_of
from rareodds._support.findings.python_warnings import without_python_warnings
from rareodds._support.pickling import Picklable
from rareodds._workflows.evaluation.counts.workflow import CountSet
from rareodds._workflows.evaluation.workflow import evaluate, is_regressor

# These are negated, because scikit-learn takes a higher score to be better.
_LOSSES = ("log_loss", "normalized_entropy", "brier")
# These depend only on the order of the scores, so they need no probabilities.
_RANKING_METRICS = ("roc_auc", "average_precision")
# These judge the estimator's own `predict`.
_DECISION_METRICS = ("accuracy", "precision", "recall", "specificity", "f1")
# These judge a model of counts, whose `predict` gives rates. The deviance is negated too.
_COUNT_METRICS = ("deviance", "deviance_explained", "gini")


@dataclass(frozen=True)
class PopulationScorer(Picklable):
    """A scikit-learn scorer that weighs each negative by one over its keep rate."""

    metric: str
    keep_rate: float | None
    pos_label: Any

    #: What the scorer asks for, where metadata routing is on.
    routed: ClassVar[tuple[str, ...]] = ("keep_rate", "sample_weight")

    def __call__(
        self, estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, keep_rate: Any = None
    ) -> float:
        if is_regressor(estimator):
            raise InputError(
                f"{self.metric!r} judges a classifier, but the estimator is a regressor.",
                'For a model of counts, use scorer("deviance"), or evaluate_counts.',
            )
        keep_rate = self._keep_rate_given(keep_rate)
        pos_label = self.pos_label
        if pos_label is None:
            pos_label = getattr(last_step(estimator), "pos_label_", None)

        if self.metric in _DECISION_METRICS:
            _, labels = read_labels(y, pos_label, sampled=keep_rate is not None)
            # Flags serve as probabilities of 0 and 1, which a threshold of 0.5 tells apart.
            scores = labels.events_in(estimator.predict(X))
        else:
            scores = self._probabilities(estimator, X)
        # A search wants one number from each fold, and no advice.
        with without_python_warnings():
            evaluation = evaluate(
                y,
                scores,
                threshold=0.5,
                intervals=False,
                keep_rate=keep_rate,
                sample_weight=sample_weight,
                pos_label=pos_label,
            )

        if self.metric in _DECISION_METRICS:
            return float(getattr(evaluation.decision, self.metric))
        value = float(getattr(evaluation, self.metric))
        return -value if self.metric in _LOSSES else value

    def _keep_rate_given(self, routed_keep_rate: Any) -> Any:
        """Return the keep rate that scikit-learn routed here, or else the scorer's own."""
        if routed_keep_rate is None:
            return self.keep_rate
        if self.keep_rate is not None and np.any(routed_keep_rate != self.keep_rate):
            raise InputError(
                "The scorer has a keep rate, and another was routed to it.", "Give one."
            )
        return routed_keep_rate

    def _probabilities(self, estimator: Any, X: Any) -> Any:
        """Return both classes' probabilities, or ranks in their place where only order matters."""
        if self.metric in _RANKING_METRICS and not hasattr(estimator, "predict_proba"):
            ranks = rankdata(estimator.decision_function(X))
            return both_columns(ranks / (len(ranks) + 1), 1)
        return estimator.predict_proba(X)

    def _accept_sample_weight(self) -> bool:
        """Say yes. A search with several scorers calls this on each, and fails if it is absent."""
        return True

    def get_metadata_routing(self) -> Any:
        """Ask for the per-row arguments, where metadata routing is on."""
        request = MetadataRequest(owner="rareodds.scorer")
        for name in self.routed:
            request.score.add_request(param=name, alias=True)
        return request


@dataclass(frozen=True)
class CountScorer(PopulationScorer):
    """The same for a model of counts, whose `predict` gives the rate for one unit of exposure."""

    #: A column of X, or one number for all rows.
    exposure: str | float | None = None

    routed: ClassVar[tuple[str, ...]] = (*PopulationScorer.routed, "exposure")

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        keep_rate: Any = None,
        exposure: Any = None,
    ) -> float:
        if is_classifier(estimator):
            raise InputError(
                f"{self.metric!r} judges a model of counts, but the estimator is a classifier.",
                'Use scorer("log_loss").',
            )
        if exposure is None:
            exposure = self.exposure or _exposure_column_of_fit(last_step(estimator), X)
        count_set = CountSet.of(
            y,
            with_intervals=False,
            exposure=exposure_in(X, exposure),
            keep_rate=self._keep_rate_given(keep_rate),
            sample_weight=sample_weight,
        )
        _, evaluation = count_set.judge("model", estimator.predict(X), "predict(X)", are_rates=True)
        value = float(getattr(evaluation, self.metric))
        return -value if self.metric == "deviance" else value


def _exposure_column_of_fit(estimator: Any, X: Any) -> str | None:
    """Return the column from which a model of rareodds took its exposure, if it had any."""
    if not isinstance(estimator, DownsampledRegressor | Poisson):
        return None
    model = model_of(estimator)
    if model.roles.exposure in (frames.column_names(X) or ()):
        return model.roles.exposure
    if has_exposure(model):
        raise InputError(
            "The model was fitted with an exposure, and the scorer has none.",
            'Keep it as a column of X, and name that: scorer("deviance", exposure="years"). Or '
            "turn metadata routing on, and pass exposure= to the search.",
        )
    return None


def scorer(
    metric: str,
    *,
    keep_rate: float | None = None,
    pos_label: Any = None,
    exposure: str | float | None = None,
) -> PopulationScorer:
    """Make a scorer for ``GridSearchCV`` or ``cross_val_score`` that measures the population.

    Parameters
    ----------
    metric : str
        "log_loss", "normalized_entropy" or "brier", which are negated so that more is better;
        "roc_auc" or "average_precision"; or "accuracy", "precision", "recall", "specificity" or
        "f1", which judge the estimator's own ``predict``. For a model of counts, whose ``predict``
        gives rates: "deviance", which is negated too, "deviance_explained" or "gini".
    keep_rate : float, optional
        The rate at which the rows' negatives were sampled. Rates that differ by row must follow
        their rows into the folds: turn metadata routing on, and pass them to the search as
        ``keep_rate=``.
    pos_label : label, optional
        The event's label. By default it is the estimator's ``pos_label_``.
    exposure : str or float, optional
        For counts, the column of X that holds the exposure, or one number for all rows. By default
        it is what metadata routing brings, or the column that a model of rareodds was fitted with,
        or else 1.

    Returns
    -------
    callable
        What scikit-learn takes as ``scoring=``.

    Examples
    --------
    Half of this sample is events, but only one negative in 99 was kept.

    >>> import rareodds as ro
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 200, [1] * 100 + [0] * 100
    >>> flags_all = DummyClassifier(strategy="constant", constant=1).fit(X, y)
    >>> round(ro.scorer("precision", keep_rate=1 / 99)(flags_all, X, y), 3)
    0.01
    """
    require_one_of(
        metric, (*_LOSSES, *_RANKING_METRICS, *_DECISION_METRICS, *_COUNT_METRICS), "metric"
    )
    if np.asarray(keep_rate).ndim > 0:
        raise InputError(
            "A scorer can't hold one keep rate per row, because it sees only one fold's rows.",
            "Call sklearn.set_config(enable_metadata_routing=True) and pass keep_rate to the "
            "search.",
        )
    if keep_rate is not None:
        keep_rate = checks.share(keep_rate, "keep_rate", closed=True)
    if metric in _COUNT_METRICS:
        return _count_scorer(metric, keep_rate, pos_label, exposure)
    if exposure is not None:
        raise InputError(
            f"{metric!r} judges probabilities, which have no exposure.",
            'Drop exposure, or use "deviance" for a model of counts.',
        )
    return PopulationScorer(metric, keep_rate, pos_label)


def _count_scorer(
    metric: str, keep_rate: float | None, pos_label: Any, exposure: Any
) -> CountScorer:
    if pos_label is not None:
        raise InputError(f"{metric!r} judges counts, so no label is the event.", "Drop pos_label.")
    if np.ndim(exposure) > 0:
        raise InputError(
            "A scorer can't hold one exposure per row, because it sees only one fold's rows.",
            "Name its column of X. Or turn metadata routing on, and pass exposure= to the search.",
        )
    if exposure is not None and not isinstance(exposure, str):
        exposure = checks.positive(exposure, "exposure")
    return CountScorer(metric, keep_rate, None, exposure)
