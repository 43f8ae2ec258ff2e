"""`sweep`: quality and time at each keep rate, and the smallest rate that is good enough."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rareodds._core import checks
from rareodds._features.history.timing import timing_in_memory
from rareodds._learners.registry import as_learner
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.progress import silent
from rareodds._workflows.study.study_result import FORMAT_VERSION
from rareodds._workflows.study.study_run import fallback_findings
from rareodds._workflows.study.sweep_result import AnyPoint, CountSweepPoint, Sweep, terms_of
from rareodds._workflows.study.sweep_run import SweepRun
from rareodds._workflows.study.train_test import TrainTestPlan, TrainTestSplit, split_train_test
from rareodds._workflows.template import read_template

# These are about evenly spaced on a logarithmic axis.
_DEFAULT_KEEP_RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
# A default rate is left out if it keeps too few negatives to learn from: fewer than these two.
_LEAST_NEGATIVES = 100
_LEAST_NEGATIVES_PER_EVENT = 0.25
# This is tried where that leaves none of them.
_SMALL_TABLE_KEEP_RATE = 0.5
_DEFAULT_TOLERANCE = 0.02
# Most of the deviance of rare counts is chance. A good model of car insurance explains 4% of it, so
# the tolerance above would give half of the model away. Counts may lose this share of that part,
_TOLERATED_SHARE_OF_EXPLAINED = 0.05
# but always this share of the whole, by which two fits on the same rows may differ.
_LEAST_TOLERANCE = 0.001


@warns_of_findings
def sweep(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    exposure: Any = None,
    keep: Sequence[float] | None = None,
    tolerance: float | None = None,
    repeats: int = 3,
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
    pos_label: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Sweep:
    """Find the smallest keep rate that loses little, with uniform and with informed sampling.

    Every model is recalibrated. The rate is chosen on the rows that are set aside, so keep other
    rows for a final test.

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
    keep : list of float, optional
        The keep rates to try. By default they go from 0.3 down to 0.001 in steps of about 3, as
        far as enough negatives are left.
    tolerance : float, optional
        The share by which the log loss, or the deviance, may exceed the reference's. For labels
        the default is 0.02. For counts it is a twentieth of the deviance that the reference
        explains, held between 0.001 and 0.02.
    repeats : int, default 3
        The number of fits at each rate, each with a sample of its own.
    skip_full : bool, default False
        Whether the reference is the informed sample at the largest rate, and not all rows.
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
    Sweep

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> result = ro.sweep(X, y, ro.Logistic(), keep=[0.1], repeats=1, random_state=0)
    >>> print(result.conclusion)
    Keep 10% of the negatives, with ...
    """
    if tolerance is not None:
        checks.positive(tolerance, "tolerance")
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise InputError(f"repeats can't be {repeats!r}.", "Give a whole number of 1 or more.")
    inputs = read_template(
        X,
        estimator,
        exposure,
        pos_label=pos_label,
        cv=cv,
        gap=gap,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    template = inputs.template
    time, timing = timing_in_memory(
        inputs.X, time, template.gap, as_of, groups, template.cv, test, tests=True
    )
    template.gap = timing.gap
    settings = FitSettings.of(template, progress or silent)
    if settings.rule is not None:
        # A sweep judges no decision, and a fixed threshold saves the work of choosing one.
        settings = replace(settings, rule=0.5)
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
    rates = _default_keep_rates(split) if keep is None else _read_keep_rates(keep)
    learner = as_learner(template.estimator)
    run = SweepRun(learner, settings, split, int(repeats))

    trials = [("uniform", rate) for rate in rates] + [("informed", rate) for rate in rates]
    if skip_full:
        reference_trial = ("informed", max(rates))
        trials.remove(reference_trial)
    else:
        reference_trial = ("full", 1.0)
    reference_fits = run.fit_repeatedly(*reference_trial)
    reference = run.point(reference_fits, reference_fits)
    tolerance = tolerance or _default_tolerance(reference)

    points = []
    findings = [*timing.findings, *inputs.findings, *reference_fits.findings, *split.findings()]
    for sampling, rate in trials:
        fits = run.fit_repeatedly(sampling, rate)
        points.append(run.point(fits, reference_fits))
        findings += fallback_findings(fits.findings)

    recommended = _smallest_good_enough(points, tolerance)
    return Sweep(
        format_version=FORMAT_VERSION,
        pos_label=split.labels.positive,
        rows=split.sizes(),
        settings={
            "learner": learner.name,
            "test": split.description,
            "repeats": repeats,
            "seed": settings.seed,
        },
        tolerance=tolerance,
        reference=reference,
        points=tuple(points),
        recommended=recommended,
        conclusion=_conclusion(recommended, points, reference, tolerance),
        findings=tuple(dict.fromkeys(findings)),
        pending=split.pending,
    )


def _read_keep_rates(keep: Sequence[float]) -> list[float]:
    """Check the user's keep rates, and return those below 1 in rising order."""
    rates = {checks.share(rate, "keep", closed=True) for rate in np.atleast_1d(keep)}
    rates.discard(1.0)
    if not rates:
        raise InputError("There is no keep rate below 1 to try.", "Give one, such as 0.1.")
    return sorted(rates)


def _default_keep_rates(split: TrainTestSplit) -> list[float]:
    """Return the default keep rates that leave enough negatives, in rising order."""
    events, negatives = split.training_class_counts()
    negatives_needed = max(_LEAST_NEGATIVES, _LEAST_NEGATIVES_PER_EVENT * events)
    rates = [rate for rate in _DEFAULT_KEEP_RATES if rate * negatives >= negatives_needed]
    return rates or [_SMALL_TABLE_KEEP_RATE]


def _default_tolerance(reference: AnyPoint) -> float:
    if not isinstance(reference, CountSweepPoint):
        return _DEFAULT_TOLERANCE
    explained = np.nan_to_num(reference.deviance_explained)
    # The tolerance is a share of the reference's deviance, which is the part that is left.
    tolerance = _TOLERATED_SHARE_OF_EXPLAINED * explained / (1 - explained)
    return float(f"{np.clip(tolerance, _LEAST_TOLERANCE, _DEFAULT_TOLERANCE):.2g}")


def _smallest_good_enough(points: list[AnyPoint], tolerance: float) -> AnyPoint | None:
    """Return the point with the smallest keep rate whose loss is within the tolerance, if any.

    A rate counts only if the larger ones of the same sampling pass too, so that one lucky fit can't
    decide. Between the two kinds of sampling at one rate, the smaller loss wins.
    """
    good_enough = []
    for point in points:
        losses_from_here_up = [
            other.loss
            for other in points
            if other.sampling == point.sampling and other.keep >= point.keep
        ]
        if all(loss < tolerance for loss in losses_from_here_up):
            good_enough.append(point)
    return min(good_enough, key=lambda point: (point.keep, point.loss), default=None)


def _conclusion(
    recommended: AnyPoint | None, points: Sequence[AnyPoint], reference: AnyPoint, tolerance: float
) -> str:
    """Say which keep rate to use, or that none is good enough."""
    terms = terms_of(reference)
    loss, negatives = terms.metrics[terms.loss], terms.negatives
    if reference.keep == 1:
        dont_sample, compared_with = "Don't sample", "training on all rows"
    else:
        dont_sample = "Don't sample any further"
        compared_with = f"keeping {100 * reference.keep:.3g}% of the {negatives}"
    stays_close = f"{loss} stays within {100 * tolerance:g}% of that from {compared_with}"
    if recommended is None:
        verdict = f"{dont_sample}. Of the keep rates tried, there is none whose {stays_close}."
    else:
        low, high = map(terms.change_text, recommended.intervals["loss"])
        speed_up = reference.fit_seconds / recommended.fit_seconds
        is_smallest_tried = recommended.keep == min(point.keep for point in points)
        if is_smallest_tried:
            standing = f"No smaller keep rate was tried, and its {stays_close}"
        else:
            standing = f"Of the keep rates tried, that is the smallest whose {stays_close}"
        verdict = (
            f"Keep {100 * recommended.keep:.3g}% of the {negatives}, with {recommended.sampling} "
            f"sampling. {standing}. It changes the {loss} by {terms.change_text(recommended.loss)} "
            f"(95% interval {low} to {high}), and the fit is {speed_up:.1f} times as fast."
        )
        if is_smallest_tried:
            verdict += " A smaller rate may do as well: to try one, give it with keep (--keep)."
    if isinstance(reference, CountSweepPoint):
        verdict += (
            f" For scale, {compared_with} explains {reference.deviance_explained:z.1%} of the "
            "deviance that one rate for all rows has."
        )
    return verdict


def of_whole_table(result: Sweep, share_given: float) -> Sweep:
    """Restate the keep rates of a sweep that was given only a share of a table's negatives."""

    def restated(point: AnyPoint) -> AnyPoint:
        return replace(point, keep=point.keep * share_given)

    reference = restated(result.reference)
    points = tuple(restated(point) for point in result.points)
    # The recommended point must remain one of `points`, and not become a copy of one.
    recommended = None
    for old_point, new_point in zip(result.points, points, strict=True):
        if old_point is result.recommended:
            recommended = new_point
    return replace(
        result,
        reference=reference,
        points=points,
        recommended=recommended,
        conclusion=_conclusion(recommended, points, reference, result.tolerance),
    )
