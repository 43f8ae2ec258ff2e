"""`recalibrate`, on rows in memory."""

from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rareodds._core.rows import Rows
from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import Rule
from rareodds._features import frames
from rareodds._features.rule_inputs import with_rule_columns
from rareodds._learners.builtin.base import BuiltinEstimator, FittedBuiltin
from rareodds._models.estimators.base import Estimator, model_of, set_fitted_model
from rareodds._models.estimators.classifier import DownsampledClassifier
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibration import RecalibrationData, recalibrated, scores_of
from rareodds._models.recalled_roles import absent_target_error, require_calendar
from rareodds._sampling.thinning import ScoredRows
from rareodds._support.errors import InputError
from rareodds._support.findings.finding import Finding
from rareodds._support.findings.python_warnings import warn_of
from rareodds._support.types import Floats
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.workflow import batches_of
from rareodds._workflows.recalibration_columns import findings_about_columns
from rareodds._workflows.row_arguments import RowArguments


def recalibrate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    threshold: float | str | Rule | None = None,
    exposure: Any = None,
    keep_rate: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    gap: Any = None,
    as_of: Any = None,
    pos_label: Any = None,
    calibration: str = "auto",
    force: bool = False,
) -> DownsampledClassifier | DownsampledRegressor:
    """Make a new model with the same learner, and a curve and a threshold that suit these rows.

    The model that is given stays as it is. A count model has no threshold, and gets only a curve.

    Where `y`, `exposure`, `groups`, `time`, `sample_weight` or `keep_rate` is not given, it is X's
    column of the name that the model remembers from its fit. Each may also be another column's
    name, or "none".

    Parameters
    ----------
    model : fitted classifier or regressor
        A `DownsampledClassifier`, a `DownsampledRegressor`, or a built-in learner.
    X : table or array
        Rows that the model was not trained on.
    y : array-like, optional
        Their labels, or their counts.
    threshold : "f1", float or rule, optional
        How to choose the new threshold. By default the model's own rule is applied again, and a
        fixed threshold stays.
    exposure : array-like, float or column name, optional
        For a count model, each row's exposure in the unit of the fit.
    keep_rate : float or array-like, optional
        The rate at which these rows' negatives were sampled.
    sample_weight : array-like, optional
        How many times each row counts.
    groups : array-like or column name, optional
        Rows that are not independent, such as one customer's.
    time : array-like or column name, optional
        Each row's time.
    gap : str, timedelta or float, optional
        How long labels take to arrive. The labels of younger rows are pending, and are not used.
        By default it is the model's gap, and "none" uses all labels.
    as_of : date or number, optional
        When the labels were read. By default it is the latest `time`.
    pos_label : label, optional
        The event's label in `y`, if it is spelled otherwise than in training.
    calibration : {"auto", "level", "platt", "beta", "isotonic", "line"}
        The kind of curve. "level" multiplies all odds, or all rates, by one factor. "auto" is
        "level" below 200 events. From there on it is "beta", or "platt" for `Logistic`. A count
        model's only other curve is "line", a new level and slope. If the new curve does worse than
        the old one on held-out rows, the old one stays, and only the threshold is chosen anew.
    force : bool, default False
        Whether to accept rows that would be refused, and a curve that does worse.

    Returns
    -------
    DownsampledClassifier or DownsampledRegressor
        Its ``recalibration_`` holds the figures before and after, on rows that were held out.

    Raises
    ------
    ValueError
        If the rows have a broken column that matters to the scores, have labels that are swapped
        or unrelated to the scores, look like a sample that has no keep rate, have their exposure in
        another unit, or include rows that trained the model.

    Examples
    --------
    >>> import rareodds as ro
    >>> X = [[0]] * 1000 + [[1]] * 1000
    >>> y = [1] * 10 + [0] * 990 + [1] * 100 + [0] * 900
    >>> model = ro.Logistic().fit(X, y)

    Events have since become half as common.

    >>> y_new = [1] * 5 + [0] * 995 + [1] * 50 + [0] * 950
    >>> new_model = ro.recalibrate(model, X, y_new, threshold=0.03)
    >>> print(model.predict_proba([[1]]).round(2), new_model.predict_proba([[1]]).round(2))
    [[0.9 0.1]] [[0.95 0.05]]
    """
    old_model = model_to_recalibrate(model)
    rule = rule_to_recalibrate(old_model, threshold)
    X = frames.indexable(X)
    given = RowArguments(y, groups, time, sample_weight, keep_rate, gap, as_of, exposure)
    arguments, recalled = given.completed(old_model, X)
    if arguments.y is None:
        raise absent_target_error(old_model, "X")
    mature = arguments.read_mature(old_model, pos_label)
    frames.check_lengths(X, mature.given_rows)
    X, rows = frames.take(X, mature.positions), mature.rows

    with mature.in_messages():
        rows_with_rule = rows
        if rule is not None:
            require_calendar(old_model, rule, recalled, rows_have_time=rows.time is not None)
            rows_with_rule = with_rule_columns(rows, rule, X)
        scored_rows = ScoredRows(rows_with_rule, scores_of(old_model, X))
    p = scored_rows.values[0]
    sampling_is_stated = keep_rate is not None or arguments.keep_rate is not None
    about_columns = _check_for_drift(old_model, X, rows, p)
    findings = [*about_columns, *recalled.findings, *mature.findings]
    data = RecalibrationData(len(rows), None, findings, sampling_is_stated, mature.pending)
    with mature.explaining_too_few():
        new_model = recalibrated(old_model, scored_rows, rule, calibration, data, force)
    estimator = holder_of(model, new_model)
    warn_of(estimator.findings_)
    return estimator


def rule_to_recalibrate(model: FittedModel, threshold: Any) -> Rule | float | None:
    """Give what chooses the new threshold: the user's rule, or the model's. Counts have none."""
    if model.policy.flags_rows:
        return model.rule if threshold is None else read_rule(threshold)
    if threshold is not None:
        raise InputError(
            "A threshold is about alerts, but a model of counts gives rates and flags no rows.",
            "Drop threshold.",
            cli="Drop the flag that sets a threshold or its rule.",
        )
    return None


def _check_for_drift(model: FittedModel, X: Any, rows: Rows, p: Floats) -> list[Finding]:
    """Go through X, and return the findings about its columns."""
    run = MonitoringRun(model, per=None, has_labels=False)
    for positions, X_batch in batches_of(X):
        run.add_columns(positions, rows.take(positions), p[positions], X_batch, positions)
    # A column's effect is measured by replacing its values, which a sparse matrix doesn't allow.
    effect_rows = None
    if not sparse.issparse(X):
        effect_rows = run.some_rows(lambda pieces: frames.take(X, np.concatenate(pieces)))
    return findings_about_columns(run, rows, p, effect_rows)


def model_to_recalibrate(estimator: Any) -> FittedModel:
    """Give an estimator's model, or refuse an estimator that can't be recalibrated."""
    if not isinstance(estimator, Estimator) or model_of(estimator).kind == "calibrator":
        raise InputError(
            f"This {type(estimator).__name__} can't be recalibrated, since it is not a rareodds "
            "classifier or regressor.",
            "Fit a new Calibrator on the fresh rows' scores.",
            cli="Run `rareodds calibrate` on the fresh rows.",
        )
    return model_of(estimator)


def holder_of(old: Any, model: FittedModel) -> DownsampledClassifier | DownsampledRegressor:
    """Put a recalibrated model into a new estimator that has the old one's parameters."""
    labels = model.scoring.labels
    estimator: DownsampledClassifier | DownsampledRegressor = clone(old)
    if isinstance(old, BuiltinEstimator):
        if model.kind == "regressor":
            estimator = DownsampledRegressor(estimator, keep=1)
        else:
            estimator = DownsampledClassifier(estimator, keep=1, pos_label=labels.positive)
        # The model scores with the user's bare learner, which the user may fit again. So copy it.
        model = model.with_scoring(learner=FittedBuiltin(copy(old), labels))
    if isinstance(estimator, DownsampledClassifier):
        estimator.set_params(threshold=model.rule)
    set_fitted_model(estimator, model)
    return estimator
