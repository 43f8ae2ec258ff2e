"""`backtest`, on rows in memory."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rareodds._core.pending import MatureRows
from rareodds._core.thresholds.rules import Rule
from rareodds._core.time.moments import read_time
from rareodds._features import frames
from rareodds._learners.registry import as_learner
from rareodds._models.estimators.regressor import DownsampledRegressor
from rareodds._sampling.memory_rows import without_keep_rate
from rareodds._sampling.settings import FitSettings
from rareodds._support.errors import InputError
from rareodds._support.findings.python_warnings import warns_of_findings
from rareodds._support.progress import silent
from rareodds._support.types import Floats, Ints
from rareodds._workflows.backtest.outcomes import outcome_of
from rareodds._workflows.backtest.plan import BacktestPlan, with_budget_period
from rareodds._workflows.backtest.result import POLICIES, Backtest
from rareodds._workflows.backtest.schedule import Schedule, TimeFacts, with_gap_of_history
from rareodds._workflows.backtest.timeline import MemoryTimeline, TimelineBatch, pending_positions
from rareodds._workflows.backtest.top import Cap
from rareodds._workflows.evaluation.segments import ByColumns
from rareodds._workflows.evaluation.top import TopRequest
from rareodds._workflows.template import Template, read_template, refuse_for_counts

# A backtest is run again as rows come in, and its earlier periods should then stay as they were.
_DEFAULT_SEED = 0
_CAP_ARGUMENTS = dict.fromkeys(
    ("top", "top_per", "top_by"), "a count model gives rates, and flags no rows"
)


@warns_of_findings
def backtest(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    time: Any,
    exposure: Any = None,
    per: Any = "month",
    gap: Any = None,
    as_of: Any = None,
    start: Any = None,
    window: Any = None,
    threshold: str | float | Rule | None = None,
    top: int | None = None,
    top_per: str | None = None,
    top_by: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    keep_rate: Any = None,
    groups: Any = None,
    pos_label: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Backtest:
    """Score each period with what was known when it began, and say how often to refit.

    Three policies are compared: a new model for every period, the first model recalibrated on the
    latest known labels, and the first model left frozen.

    Parameters
    ----------
    X : table or array
        The features. The rows may be in any order.
    y : array-like
        The labels, or the counts. A pending row needs none.
    estimator : estimator or learner, optional
        A `DownsampledClassifier` or a `DownsampledRegressor`, whose parameters hold unless they are
        given here too, or any learner that they take. By default it is `BoostedTrees`.
    time : array-like of dates or numbers, or str
        Each row's time, or the column of X that holds it. Periods follow its zone's calendar.
    exposure : array-like, float or str, optional
        For how long each row was at risk, or the column of X that says so. It is no feature. With
        it, a `DownsampledRegressor` or `Poisson`, y holds counts. Those raise no alerts, so they
        take no `threshold`, `top` or `pos_label`.
    per : str, timedelta or float, default "month"
        The period: "hour", "day", "week", "month", or a length such as "2w". If the times are
        numbers, it is a number.
    gap : str, timedelta or float, optional
        How long labels take to arrive, such as "30d". A period's models know only the rows that
        were at least that old when it began. By default it is the gap of any history in X.
    as_of : date or number, optional
        When the labels were read. By default it is the latest time. Rows that were younger than
        the gap then are scored, but not judged.
    start : date or number, optional
        When the first period begins. By default it is the first period before which 100 events
        were known, in rows that span about a period and twice the gap. Where six periods or a full
        window have not brought 100 events, 30 will do.
    window : str, timedelta or float, optional
        Train on only this length of the latest known rows, such as "90d". By default a model
        trains on all known rows.
    threshold : "f1", float or rule, optional
        How each model's threshold is chosen, "f1" by default. An alert budget has a period of its
        own, as in ``MaxAlerts(20, per="day")``. Without one, it takes `per`.
    top : int, optional
        Also judge a hard cap, which flags so many of the highest scores in each `top_per`.
    top_per : {"hour", "day", "week", "month"}, optional
        The cap's period. By default it is `per`.
    top_by : array-like or str, optional
        Each row's entity, such as its card, or the column of X that holds it. The cap then counts
        entities.
    by : array-like, str, list, mapping or table, optional
        One or more columns, as values or as names in X. Each policy then has `subgroups`, for all
        the periods together. Values that are not in X are no features.
    sample_weight : array-like, optional
        How many times each row counts.
    keep_rate : float or array-like, optional
        The rate at which the negatives of X were sampled, if it is already a sample.
    groups : array-like, optional
        Rows that are not independent, such as one customer's. The intervals allow for that.
    pos_label : label, optional
        The event's label.
    n_jobs : int, optional
        The number of threads for the pilot and the built-in learners. None uses every core.
    random_state : int, optional
        Seeds every fit. By default it is 0, so that a later run repeats the earlier periods.
    progress : callable, optional
        Called with a few words at each step, such as ``print``.

    Returns
    -------
    Backtest

    Examples
    --------
    From the fourth week on, the event is about three times as common.

    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X, week = rng.standard_normal((16000, 1)), np.arange(16000) / 2000
    >>> y = X[:, 0] + rng.logistic(size=16000) > np.where(week < 3, 3.2, 2)
    >>> result = ro.backtest(X, y, time=week, per=1)
    >>> result.recommended
    'recalibrate'

    With an exposure, the outcome is a count. Here its rate stays as it was.

    >>> years = rng.uniform(0.1, 1, 16000)
    >>> claims = rng.poisson(years * np.exp(X[:, 0] - 2))
    >>> result = ro.backtest(X, claims, ro.Poisson(), time=week, per=1, exposure=years)
    >>> result.recommended
    'frozen'
    """
    if time is None:
        raise InputError("A backtest needs each row's time.", "Pass time=.")
    by = ByColumns.of(by, X)
    inputs = read_template(
        X,
        estimator,
        exposure,
        gap=gap,
        threshold=threshold,
        pos_label=pos_label,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    template, X = inputs.template, inputs.X
    _complete_template(template)
    if isinstance(template, DownsampledRegressor):
        refuse_for_counts(_CAP_ARGUMENTS, top=top, top_per=top_per, top_by=top_by)
    template.gap, about_gap = with_gap_of_history(template.gap, frames.column_names(X) or ())
    settings = FitSettings.of(template, progress or silent)
    time = frames.column_or_values(X, time)
    mature = inputs.read_rows(
        y,
        gap=template.gap,
        as_of=as_of,
        time=time,
        sample_weight=sample_weight,
        keep_rate=keep_rate,
        groups=groups,
    )
    frames.check_lengths(X, mature.given_rows)
    times, _ = read_time(time, mature.given_rows)
    schedule = Schedule.of(_facts(times, mature), per, start, window)
    settings = replace(settings, rule=with_budget_period(settings.rule, schedule.unit))
    cap, entities = _read_cap(top, top_per, frames.column_or_values(X, top_by), mature, schedule)

    is_event = np.zeros(mature.given_rows, bool)
    is_event[mature.positions] = mature.rows.y
    plan = BacktestPlan(
        timeline=MemoryTimeline(X, times, mature, settings.rule, entities, by),
        schedule=schedule,
        learner=without_keep_rate(as_learner(template.estimator), X, is_event, keep_rate),
        settings=settings,
        cap=cap,
        pending=mature.pending,
        # The rows are in memory already, so no period's are thinned.
        most_negatives=mature.given_rows * len(schedule),
        per=per,
        window=window,
    )
    predictions = {name: np.full(mature.given_rows, np.nan) for name in POLICIES}

    def keep_predictions(batch: TimelineBatch, _period: str, p: dict[str, Floats]) -> None:
        for name in POLICIES:
            predictions[name][batch.positions] = p[name]

    result = plan.carry_out(keep_predictions)
    return replace(
        result,
        findings=result.findings + about_gap + inputs.findings + mature.findings,
        predictions=predictions,
    )


def _complete_template(template: Template) -> None:
    """Give the template a seed if it has none, and check that its cv can split any rows."""
    if template.random_state is None:
        template.random_state = _DEFAULT_SEED
    cv = template.cv
    if not (cv is None or isinstance(cv, Integral) or hasattr(cv, "split")):
        raise InputError(
            "The estimator's cv is a list of splits, which can't suit every period's rows.",
            "Give it a splitter, or no cv.",
        )


def _facts(times: Floats, mature: MatureRows) -> TimeFacts:
    latest_pending = float(times[pending_positions(times, mature)].max(initial=-np.inf))
    facts = TimeFacts.of(outcome_of(mature.labels), [mature.rows], latest_pending, mature.maturity)
    assert facts is not None
    return facts


def _read_cap(
    top: Any, top_per: str | None, top_by: Any, mature: MatureRows, schedule: Schedule
) -> tuple[Cap | None, Ints | None]:
    """Return the cap, and a number for each mature row's entity if it counts entities."""
    if top is None and top_per is not None:
        raise InputError("top_per means nothing without top.", "Add top=K, or drop top_per.")
    # With all rows in one period, each entity is one candidate.
    request = TopRequest.read(top, None, mature.take(top_by, "top_by"), mature.rows)
    if request is None:
        return None, None
    return Cap.of(request.k, top_per, request.by, schedule), request.candidates.candidate_of_row
