"""Scorers for model selection on rows that were sampled upstream."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.metadata_routing import MetadataRequest

from rareodds._core import checks
from rareodds._core.errors import InputError, one_of
from rareodds._core.labels import read_labels
from rareodds._core.odds import both_columns
from rareodds._learners.scikit_margins import last_step
from rareodds._workflows.judging import evaluate

_LOSSES = ("log_loss", "normalized_entropy", "brier")
_GAINS = ("roc_auc", "average_precision")
_OF_PREDICT = ("accuracy", "precision", "recall", "specificity", "f1")


@dataclass(frozen=True)
class PopulationScorer:
    """A scikit-learn scorer that weighs each negative by one over its keep rate."""

    metric: str
    keep_rate: float | None
    pos_label: Any

    def __call__(
        self, estimator: Any, X: Any, y: Any, *, sample_weight: Any = None, keep_rate: Any = None
    ) -> float:
        if (
            keep_rate is not None
            and self.keep_rate is not None
            and np.any(keep_rate != self.keep_rate)
        ):
            raise InputError(
                "The scorer has a keep rate, and another was routed to it.", "Give one."
            )
        event = self.pos_label
        event = getattr(last_step(estimator), "pos_label_", None) if event is None else event
        rate = self.keep_rate if keep_rate is None else keep_rate
        given = {"keep_rate": rate, "sample_weight": sample_weight, "pos_label": event}
        if self.metric in _OF_PREDICT:
            labels = read_labels(y, event, sampled=rate is not None)[1]
            flagged = np.asarray(estimator.predict(X)) == labels.positive
            return float(
                getattr(evaluate(y, flagged, intervals=False, **given).decision, self.metric)
            )
        if self.metric in _GAINS and not hasattr(estimator, "predict_proba"):
            ranks = rankdata(estimator.decision_function(X))
            p = both_columns(ranks / (len(ranks) + 1), 1)
        else:
            p = estimator.predict_proba(X)
        value = getattr(evaluate(y, p, intervals=False, **given), self.metric)
        return float(-value if self.metric in _LOSSES else value)

    def _accept_sample_weight(self) -> bool:
        """A search with several scorers asks each this, and fails if it can't."""
        return True

    def get_metadata_routing(self) -> Any:
        """Ask for `keep_rate` and `sample_weight`, where metadata routing is on."""
        request = MetadataRequest(owner="rareodds.scorer")
        for name in ("keep_rate", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request


def scorer(
    metric: str, *, keep_rate: float | None = None, pos_label: Any = None
) -> PopulationScorer:
    """Make a scorer for ``GridSearchCV`` or ``cross_val_score`` that measures the population.

    Parameters
    ----------
    metric : str
        "log_loss", "normalized_entropy" or "brier", which are negated so that more is better;
        "roc_auc" or "average_precision"; or "accuracy", "precision", "recall", "specificity" or
        "f1", which judge the estimator's own ``predict``.
    keep_rate : float, optional
        How the rows' negatives were sampled. Rates that differ by row must follow their rows into
        the folds: turn metadata routing on and pass them to the search as ``keep_rate=``.
    pos_label : label, optional
        The event. By default it is the estimator's ``pos_label_``.
    """
    name = metric.removeprefix("neg_").removesuffix("_score") if isinstance(metric, str) else metric
    one_of(name, (*_LOSSES, *_GAINS, *_OF_PREDICT), "metric")
    if np.asarray(keep_rate).ndim:
        raise InputError(
            "A scorer can't hold one keep rate per row, because it sees only one fold's rows.",
            "Call sklearn.set_config(enable_metadata_routing=True) and pass keep_rate to the "
            "search.",
        )
    rate = None if keep_rate is None else checks.share(keep_rate, "keep_rate", closed=True)
    return PopulationScorer(name, rate, pos_label)
