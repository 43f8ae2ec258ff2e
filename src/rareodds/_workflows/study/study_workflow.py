"""`study`: what sampling costs and saves on one table, variant by variant."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core.thresholds.reading import read_rule
from rareodds._core.thresholds.rules import MaxF, Rule
from rareodds._features.history.timing import timing_in_memory
from rareodds._learners.registry import as_learner
from rareodds._models.roles import roles_of_arguments
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.progress import silent
from rareodds._workflows.evaluation.segments import ByColumns, read_segments
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.count_run import CountStudyRun
from rareodds._workflows.study.label_run import LabelStudyRun
from rareodds._workflows.study.study_result import Study
from rareodds._workflows.study.train_test import TrainTestPlan, split_train_test
from rareodds._workflows.template import read_template


@warns_of_findings
def study(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    exposure: Any = None,
    keep: float | None = None,
    ratio: float | None = None,
    calibration: str = "auto",
    threshold: str | float | Rule | Sequence[float | Rule] = "f1",
    skip_full: bool = False,
    test_size: float | None = None,
    test: Any = None,
    test_keep_rate: Any = None,
    test_from: Any = None,
    until: Any = None,
    gap: Any = None,
    as_of: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    time: Any = None,
    by: Any = None,
    pos_label: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Study | CountStudy:
    """Train on all rows and on samples, and judge every variant on the same test rows.

    Parameters
    ----------
    X : table or array
        The features.
    y : array-like
        The labels, or the counts. With `pos_label`, there may be many classes.
    estimator : learner or estimator, optional
        The learner, which by default is `BoostedTrees`. It may also be a `DownsampledClassifier` or
        a `DownsampledRegressor`, whose parameters hold unless they are given here too.
    exposure : array-like, float or str, optional
        For how long each row was at risk, or the column of X that says so. With it, y holds counts.
        So it does if `estimator` is `Poisson` or a `DownsampledRegressor`.
    keep : float, optional
        The share of the negatives that a sample keeps.
    ratio : float, optional
        The number of negatives that it keeps for each event. Give `keep` or `ratio`, not both.
    calibration : {"auto", "platt", "beta", "isotonic"}, default "auto"
        The curve of the recalibrated variants and of the informed one. Counts have no such choice.
    threshold : "f1", rule, float, or a list of them, default "f1"
        A rule replaces the best F1 as the way to tune each variant's threshold. Every variant is
        also judged at each number. Counts have no threshold.
    skip_full : bool, default False
        Whether to leave out the variants that train on all rows.
    test_size : float, optional
        The share of test rows, 0.25 by default. With `time` they are the latest.
    test : (X, y) or boolean mask, optional
        The test rows, in place of a split.
    test_keep_rate : float or array-like, optional
        The rate at which the negatives of `test` were sampled, or 1 if they were not. By default
        it is `keep_rate`.
    test_from : date or number, optional
        Where the test period starts. It needs `time`.
    until : date or number, optional
        The moment from which on rows are left out, because their labels are not in yet. It needs
        `time`.
    gap : str, timedelta or float, optional
        How long labels take to arrive, such as "30d". Rows that are younger than that are pending,
        and are set aside. Training gets the labels that are known when the test period starts. It
        needs `time`.
    as_of : date or number, optional
        When the labels were read. By default it is the latest `time`.
    sample_weight : array-like, optional
        How many times each row counts.
    keep_rate : float or array-like, optional
        The rate at which the negatives of X were sampled, if it is already a sample.
    groups : array-like, optional
        Rows that are not independent, such as one customer's.
    time : array-like, optional
        Each row's time. With it, the rows are split in time and not at random.
    by : array-like, str, list, mapping or table, optional
        One or more columns, in whose subgroups the figures are given too: as values, as names in
        X, as a mapping from names to values, or as a table. They need not be features.
    pos_label : label, optional
        The event's label.
    cv : int, splitter or list of splits, optional
        The splits of the training rows that give held-out scores, as in `DownsampledClassifier`.
    n_jobs : int, optional
        The number of threads for the pilot and the built-in learners. None uses every core.
    random_state : int, optional
        Seeds the splits, the samples, and any learner that has no seed of its own.
    progress : callable, optional
        Called with a few words at each step, such as ``print``.

    Returns
    -------
    Study, or for counts a CountStudy

    Examples
    --------
    A model of a tenth of the negatives predicts far too many events, until it is corrected.

    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> variants = ro.study(X, y, ro.Logistic(), keep=0.1, random_state=0).variants
    >>> variants["downsampled"].predicted_over_observed > 4
    True
    >>> round(variants["corrected"].predicted_over_observed)
    1
    """
    rule, fixed_thresholds = _read_thresholds(threshold)
    # A default is no choice of the user's. Counts refuse any other, and an estimator keeps its own.
    has_default_threshold = isinstance(threshold, str) and threshold == "f1"
    inputs = read_template(
        X,
        estimator,
        exposure,
        keep=keep,
        ratio=ratio,
        calibration=None if calibration == "auto" else calibration,
        threshold=None if has_default_threshold else rule,
        pos_label=pos_label,
        cv=cv,
        gap=gap,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    X, template = inputs.X, inputs.template
    time, timing = timing_in_memory(
        X, time, template.gap, as_of, groups, template.cv, test, tests=True
    )
    template.gap = timing.gap
    settings = FitSettings.of(template, progress or silent)
    if not settings.fits_curve:
        raise InputError(
            f"Every study has the calibration {settings.calibration!r} as a variant of its own.",
            'Use "auto", "platt", "beta" or "isotonic" for the recalibrated ones.',
        )
    plan = TrainTestPlan(
        test_size=test_size,
        test=test,
        test_from=test_from,
        until=until,
        as_of=as_of,
        test_keep_rate=test_keep_rate,
    )
    split = split_train_test(
        inputs,
        y,
        plan,
        settings,
        keep_rate=keep_rate,
        sample_weight=sample_weight,
        groups=groups,
        time=time,
    )
    by = ByColumns.of(by, test[0] if isinstance(test, tuple) and len(test) == 2 else X)
    segments = read_segments(by, split.test_rows, split.table_length, split.test_index)
    roles = roles_of_arguments(
        X,
        y,
        split.train_rows,
        sample_weight=sample_weight,
        keep_rate=keep_rate,
        groups=groups,
        time=time,
        gap=timing.remembered_gap,
    )

    run_type = CountStudyRun if split.labels.family == "poisson" else LabelStudyRun
    run = run_type(
        template=template,
        learner=as_learner(template.estimator),
        settings=settings,
        split=split,
        fixed_thresholds=fixed_thresholds,
        segments=segments,
        roles=inputs.with_exposure(roles),
    )
    result = run.carry_out(skip_full)
    return replace(result, findings=(*timing.findings, *inputs.findings, *result.findings))


def _read_thresholds(threshold: Any) -> tuple[Rule, list[float]]:
    """Return the rule that tunes the variants, and the fixed thresholds to judge them at too."""
    entries = [read_rule(entry) for entry in np.atleast_1d(np.array(threshold, object))]
    rules = [entry for entry in entries if isinstance(entry, Rule)]
    fixed_thresholds = [entry for entry in entries if isinstance(entry, float)]
    if len(rules) > 1:
        raise InputError("A study tunes by one rule.", "Pass one, and any number of thresholds.")
    rule = rules[0] if rules else MaxF()
    return rule, fixed_thresholds
