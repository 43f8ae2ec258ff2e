"""`recalibrate`, on rows in memory."""

from copy import copy
from dataclasses import replace
from typing import Any

from sklearn.base import clone

from rareodds._core.errors import InputError
from rareodds._core.labels import refuse_other_class
from rareodds._core.rows import read_rows
from rareodds._core.rules import Rule, read_rule
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.builtin import BuiltinMargin
from rareodds._models.classifier import DownsampledClassifier
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibration import Origin, recalibrated, scores_of
from rareodds._models.views import Estimator, adopt, model_of, warn_of
from rareodds._sampling.thinning import ScoredRows
from rareodds._workflows.monitoring.monitor import blocks_of
from rareodds._workflows.monitoring.verdicts import drift_findings
from rareodds._workflows.monitoring.watch import Watch


def recalibrate(
    model: Any,
    X: Any,
    y: Any,
    *,
    threshold: float | str | Rule | None = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    calibration: str = "auto",
) -> DownsampledClassifier:
    """Make a new model with the same trees, whose curve and threshold suit these rows.

    Its ``recalibration_`` holds the figures before and after, on rows that were held out. The
    model that is given stays as it is.

    Parameters
    ----------
    model : fitted classifier
    X, y : rows that it has not learnt from, and their labels
    threshold : "f1", float or rule, optional
        By default the model's own rule is applied again, and a fixed threshold stays.
    keep_rate, sample_weight, groups, time : optional
        What else is known of the rows, as in ``fit``. The last two may be columns' names.
    pos_label : label, optional
        The event's label in y, if it is spelled otherwise than in training.
    calibration : {"auto", "level", "platt", "beta", "isotonic"}
        "level" multiplies all odds by one factor. "auto" is that below 200 events, and else
        "beta", or "platt" for `Logistic`.
    """
    old, X = model_to_recalibrate(model), frames.indexable(X)
    refuse_other_class(old.labels, pos_label)
    groups, time = (frames.column_or_values(X, each) for each in (groups, time))
    given = {"keep_rate": keep_rate, "sample_weight": sample_weight, "groups": groups, "time": time}
    rows, _ = read_rows(
        y, pos_label=old.labels.positive if pos_label is None else pos_label, **given
    )
    frames.check_lengths(X, len(rows))
    rule = old.rule if threshold is None else read_rule(threshold)
    fresh = ScoredRows(with_rule_columns(rows, rule, X), scores_of(old, X))
    watch = Watch(old, None, has_labels=False)
    for index, part in blocks_of(X):
        watch.add_columns(index, rows.take(index), fresh.values[0][index], part)
    about = Origin(len(rows), None, drift_findings(watch))
    new = holder_of(model, recalibrated(old, fresh, rule, calibration, about))
    warn_of(new.findings_)
    return new


def model_to_recalibrate(estimator: Any) -> FittedModel:
    """The model, if it has a learner."""
    if not isinstance(estimator, Estimator) or model_of(estimator).given_scores is not None:
        raise InputError(
            f"This {type(estimator).__name__} can't be recalibrated, which is for our classifiers.",
            "Fit a new Calibrator on the fresh rows' scores.",
            cli="Run `rareodds calibrate` on the fresh rows.",
        )
    return model_of(estimator).settled()


def holder_of(old: Any, model: FittedModel) -> DownsampledClassifier:
    """A classifier with the old one's parameters, which stands for this model."""
    if isinstance(old, DownsampledClassifier):
        new: DownsampledClassifier = clone(old)
    else:
        new = DownsampledClassifier(clone(old), keep=1, pos_label=model.labels.positive)
        # A bare learner is its own margin, and may be fitted again.
        model = replace(model, margin=BuiltinMargin(copy(old), model.labels))
    adopt(new.set_params(threshold=model.rule), model)
    return new
